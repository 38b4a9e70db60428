// What `heddle tune` searches on Hopper. The first options suit a large product. Where there are
// two alternatives, region 1 does what their name says.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %parts = transform.tune.knob<"split_k"> options = [1, 2, 4, 8, 32] -> !n
    %whole = transform.heddle.match_contraction in %root : (!op) -> !op
    %split = transform.heddle.split_k %whole %parts : (!op, !n) -> !op
    transform.tune.alternatives<"swap_operands"> {
      transform.yield
    }, {
      %all = transform.heddle.match_contraction in %root : (!op) -> !op
      %swapped = transform.heddle.swap_operands %all : (!op) -> !op
      transform.yield
    }

    %narrow = transform.collect_matching @is_narrow in %root : (!op) -> !op
    transform.include @wgmma failures(propagate) (%narrow) : (!op) -> ()
    // TF32 changes the result, so it is selected here and only `--set tf32=1` allows it.
    transform.tune.alternatives<"tf32"> selected_region = 0 {
      transform.yield
    }, {
      %f32 = transform.collect_matching @is_f32 in %root : (!op) -> !op
      transform.include @wgmma failures(propagate) (%f32) : (!op) -> ()
      transform.yield
    }
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @wgmma(%mm: !op {transform.consumed}) {
    %rows = transform.tune.knob<"rows"> options = [128, 64, 256] -> !n
    %columns = transform.tune.knob<"columns"> options = [256, 192, 128, 64, 32, 16] -> !n
    %k_bytes = transform.tune.knob<"k_bytes"> options = [128, 256] -> !n
    %warps = transform.tune.knob<"warps"> options = [8, 4] -> !n
    %stages = transform.tune.knob<"stages"> options = [4, 3, 5, 6, 8] -> !n
    %group = transform.tune.knob<"group"> options = [8, 4, 16] -> !n

    %tile, %grid = transform.heddle.tile_to_blocks %mm [%rows, %columns] : (!op, !n, !n) -> (!op, !op)
    %step, %k = transform.heddle.tile_k %tile %k_bytes bytes : (!op, !n) -> (!op, !op)
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
    transform.heddle.map_to_mma %op wgmma warps [%warps, 1] : !op, !n
    transform.heddle.copy_with %a, %b tma : !op, !op
    transform.heddle.pipeline %k stages %stages : !op, !n
    transform.heddle.specialize_warps %k : !op
    transform.heddle.persist %grid group %group : !op, !n

    transform.tune.alternatives<"store_directly"> {
      transform.heddle.stage_result %grid tma : !op
      transform.yield
    }, {
      transform.yield
    }
    // Two blocks along the rows, none, or two along the columns.
    transform.tune.alternatives<"cluster"> {
      transform.heddle.cluster %grid [2, 1] : !op
      transform.yield
    }, {
      transform.yield
    }, {
      transform.heddle.cluster %grid [1, 2] : !op
      transform.yield
    }
    transform.tune.alternatives<"alternate_tiles"> {
      transform.yield
    }, {
      transform.heddle.alternate_tiles %grid : !op
      transform.yield
    }
    transform.tune.alternatives<"stream_k"> {
      transform.yield
    }, {
      transform.heddle.stream_k %grid : !op
      transform.yield
    }
    transform.tune.alternatives<"fetch_ahead"> {
      transform.yield
    }, {
      transform.heddle.fetch_ahead %grid : !op
      transform.yield
    }
    transform.tune.alternatives<"overlap_launches"> {
      transform.yield
    }, {
      transform.heddle.overlap_launches %grid : !op
      transform.yield
    }
    transform.yield
  }

  transform.named_sequence @is_narrow(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, i8, f8E4M3FN, f8E5M2] computed false : !op
    transform.yield %op : !op
  }

  transform.named_sequence @is_f32(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f32] computed false : !op
    transform.yield %op : !op
  }
}
