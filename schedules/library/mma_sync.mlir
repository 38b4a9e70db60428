// For NVIDIA's GPUs without wgmma: mma.sync, fed by cp.async.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  // Schedules the chains in %root that one loop can take, such as attention.
  transform.named_sequence @mma_sync_for_online_chains(%root: !op {transform.readonly}) {
    %c32 = transform.param.constant 32 : i64 -> !n
    %c64 = transform.param.constant 64 : i64 -> !n
    %c128 = transform.param.constant 128 : i64 -> !n
    transform.include @prepare_online_chains failures(propagate) (%root) : (!op) -> ()
    %decoding = transform.include @tile_decoding failures(propagate) (%root, %c64) : (!op, !n) -> !op
    transform.heddle.map_to_mma %decoding mma_sync warps [1, 4]
    %narrow = transform.collect_matching @starts_narrow_chain in %root : (!op) -> !op
    %narrow_parts:4 = transform.include @tile_chains_online failures(propagate)
      (%narrow, %c128, %c64) : (!op, !n, !n) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %narrow_parts#0 mma_sync warps [8, 1]
    %wide = transform.collect_matching @starts_online_chain in %root : (!op) -> !op
    %wide_parts:4 = transform.include @tile_chains_online failures(propagate)
      (%wide, %c64, %c32) : (!op, !n, !n) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %wide_parts#0 mma_sync warps [4, 1]
    %loops = transform.merge_handles %narrow_parts#2, %wide_parts#2 : !op
    transform.heddle.pipeline %loops stages 2
    transform.heddle.copy_with %narrow_parts#1, %wide_parts#1 cp_async
    transform.yield
  }

  // Schedules the contractions in %root whose types every mma.sync takes; f32 only if the
  // knob "tf32" is 1. %depth is the largest tile's step along K, in bytes: three such
  // steps must fit in shared memory.
  transform.named_sequence @mma_sync_for_common_types(%root: !op {transform.readonly},
                                                      %depth: !n {transform.readonly}) {
    transform.include @mma_sync_for_quantized failures(propagate) (%root, %depth) : (!op, !n) -> ()
    // Siblings share a block only if one handle holds both, so this rule has no loop.
    %pairs = transform.collect_matching @has_sibling in %root : (!op) -> !op
    %tile, %grid = transform.heddle.tile_to_blocks %pairs [128, 128]
    %step, %k = transform.heddle.tile_k %tile %depth bytes
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
    transform.heddle.map_to_mma %op mma_sync warps [2, 4]
    transform.heddle.copy_with %a, %b cp_async
    transform.heddle.pipeline %k stages 3 or_fewer
    transform.heddle.stage_result %grid vector
    transform.heddle.persist %grid group 8
    %narrow = transform.collect_matching @has_narrow_inputs in %root : (!op) -> !op
    transform.include @mma_sync_by_size failures(propagate) (%narrow, %depth) : (!op, !n) -> ()
    transform.tune.alternatives<"tf32"> selected_region = 0 {
      transform.yield
    }, {
      %wide = transform.collect_matching @has_f32_inputs in %root : (!op) -> !op
      transform.include @mma_sync_by_size failures(propagate) (%wide, %depth) : (!op, !n) -> ()
    }
    transform.yield
  }

  // The part of that for packed inputs, and for scales.
  transform.named_sequence @mma_sync_for_quantized(%root: !op {transform.readonly},
                                                   %depth: !n {transform.readonly}) {
    transform.include @prepare_quantized failures(propagate) (%root) : (!op) -> ()
    transform.include @mma_sync_for_two_packed failures(propagate) (%root) : (!op) -> ()
    %thin:4 = transform.include @tile_thin_packed failures(propagate) (%root) : (!op) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %thin#0 mma_sync warps [4, 1]
    %rest = transform.collect_matching @has_packed_first_input in %root : (!op) -> !op
    %wide:4 = transform.include @tile_wide_packed failures(propagate) (%rest, %depth) : (!op, !n) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %wide#0 mma_sync warps [4, 2]
    transform.heddle.stage_result %wide#3 vector
    transform.heddle.copy_with %thin#1, %wide#1 cp_async
    %loops = transform.merge_handles %thin#2, %wide#2 : !op
    transform.heddle.pipeline %loops stages 3 or_fewer
    // A step's sums take a second set of accumulators, so a warp's part stays at 64x32.
    %scaled = transform.collect_matching @is_large_and_scaled in %root : (!op) -> !op
    %tile, %grid = transform.heddle.tile_to_blocks %scaled [128, 128]
    %step, %k = transform.heddle.tile_k %tile %depth bytes
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
    transform.heddle.map_to_mma %op mma_sync warps [2, 4]
    transform.heddle.copy_with %a, %b cp_async
    transform.heddle.pipeline %k stages 3 or_fewer
    transform.heddle.stage_result %grid vector
    transform.yield
  }

  // Schedules the products in %root of two packed inputs.
  transform.named_sequence @mma_sync_for_two_packed(%root: !op {transform.readonly}) {
    %both = transform.collect_matching @has_two_packed_inputs in %root : (!op) -> !op
    %depth = transform.param.constant 128 : i64 -> !n
    %made:4 = transform.include @tile_wide_packed failures(propagate) (%both, %depth) : (!op, !n) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %made#0 mma_sync warps [4, 2]
    transform.heddle.pipeline %made#2 stages 2
    transform.heddle.stage_result %made#3 vector
    transform.yield
  }

  // Schedules the contractions of fp8, from sm_89 on. Its partial sums take registers, so a warp's part stays
  // at 64x32.
  transform.named_sequence @mma_sync_for_fp8(%root: !op {transform.readonly},
                                             %depth: !n {transform.readonly}) {
    %fp8 = transform.collect_matching @has_fp8_inputs in %root : (!op) -> !op
    %large = transform.collect_matching @outgrows_small_tiles in %fp8 : (!op) -> !op
    transform.foreach %large : !op {
    ^bb0(%mm: !op):
      %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 128]
      %step, %k = transform.heddle.tile_k %tile 64 bytes
      %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
      transform.heddle.map_to_mma %op mma_sync warps [2, 4]
      transform.heddle.copy_with %a, %b cp_async
      transform.heddle.pipeline %k stages 4 or_fewer
      transform.heddle.stage_result %grid vector
      transform.heddle.persist %grid group 8
    }
    %rest = transform.collect_matching @has_fp8_inputs in %root : (!op) -> !op
    transform.include @mma_sync_by_size failures(propagate) (%rest, %depth) : (!op, !n) -> ()
    transform.yield
  }

  // Each contraction gets the largest tile of which there are enough to fill a GPU.
  transform.named_sequence @mma_sync_by_size(%all: !op {transform.readonly},
                                             %depth: !n {transform.readonly}) {
    %large = transform.collect_matching @fills_large_tiles in %all : (!op) -> !op
    %medium = transform.collect_matching @fills_medium_tiles in %all : (!op) -> !op
    %small = transform.collect_matching @fills_small_tiles in %all : (!op) -> !op
    %computed = transform.collect_matching @has_computed_input in %all : (!op) -> !op
    transform.foreach %large : !op {
    ^bb0(%mm: !op):
      %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 256]
      %step, %k = transform.heddle.tile_k %tile %depth bytes
      %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
      transform.heddle.map_to_mma %op mma_sync warps [2, 4]
      transform.heddle.copy_with %a, %b cp_async
      transform.heddle.pipeline %k stages 3 or_fewer
      transform.heddle.stage_result %grid vector
      transform.heddle.persist %grid group 8
    }
    transform.foreach %medium : !op {
    ^bb0(%mm: !op):
      %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 128]
      %step, %k = transform.heddle.tile_k %tile 64 bytes
      %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
      transform.heddle.map_to_mma %op mma_sync warps [2, 2]
      transform.heddle.copy_with %a, %b cp_async
      transform.heddle.pipeline %k stages 4 or_fewer
      transform.heddle.stage_result %grid vector
    }
    transform.foreach %small : !op {
    ^bb0(%mm: !op):
      %tile, %grid = transform.heddle.tile_to_blocks %mm [64, 64]
      %step, %k = transform.heddle.tile_k %tile 128 bytes
      %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
      transform.heddle.map_to_mma %op mma_sync warps [2, 2]
      transform.heddle.copy_with %a, %b cp_async
      transform.heddle.pipeline %k stages 3 or_fewer
      transform.heddle.stage_result %grid vector
    }
    // These inputs pass through registers, so the accumulator leaves room for them.
    transform.foreach %computed : !op {
    ^bb0(%mm: !op):
      %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 128]
      %step, %k = transform.heddle.tile_k %tile 64 bytes
      %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
      transform.heddle.map_to_mma %op mma_sync warps [2, 4]
      transform.heddle.pipeline %k stages 2
      transform.heddle.stage_result %grid vector
    }
    transform.yield
  }

  transform.named_sequence private @has_narrow_inputs(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, tf32, i8]
    transform.yield %op : !op
  }

  transform.named_sequence private @has_sibling(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, i8] computed false paired true
    transform.yield %op : !op
  }

  transform.named_sequence private @has_f32_inputs(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f32]
    transform.yield %op : !op
  }

  transform.named_sequence private @has_fp8_inputs(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f8E4M3FN, f8E5M2]
    transform.yield %op : !op
  }

  transform.named_sequence private @has_computed_input(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op computed true
    transform.yield %op : !op
  }

  // Returns a contraction's size in tiles of 128x128, and the least sizes that are medium and
  // large: about one tile for each multiprocessor, and two waves of the largest.
  transform.named_sequence private @measure(%op: !op {transform.readonly}) -> (!n, !n, !n) {
    transform.heddle.match_untiled %op computed false
    %tiles = transform.heddle.count_tiles %op [128, 128]
    %medium = transform.param.constant 80 : i64 -> !n
    %large = transform.param.constant 432 : i64 -> !n
    transform.yield %tiles, %medium, %large : !n, !n, !n
  }

  transform.named_sequence private @fills_large_tiles(%op: !op {transform.readonly}) -> !op {
    %tiles, %medium, %large = transform.include @measure failures(propagate) (%op) : (!op) -> (!n, !n, !n)
    transform.match.param.cmpi ge %tiles, %large : !n
    transform.yield %op : !op
  }

  transform.named_sequence private @fills_medium_tiles(%op: !op {transform.readonly}) -> !op {
    %tiles, %medium, %large = transform.include @measure failures(propagate) (%op) : (!op) -> (!n, !n, !n)
    transform.match.param.cmpi ge %tiles, %medium : !n
    transform.match.param.cmpi lt %tiles, %large : !n
    transform.yield %op : !op
  }

  transform.named_sequence private @outgrows_small_tiles(%op: !op {transform.readonly}) -> !op {
    %tiles, %medium, %large = transform.include @measure failures(propagate) (%op) : (!op) -> (!n, !n, !n)
    transform.match.param.cmpi ge %tiles, %medium : !n
    transform.yield %op : !op
  }

  transform.named_sequence private @is_large_and_scaled(%op: !op {transform.readonly}) -> !op {
    %scaled = transform.include @is_scaled failures(propagate) (%op) : (!op) -> !op
    %mm = transform.include @outgrows_small_tiles failures(propagate) (%scaled) : (!op) -> !op
    transform.yield %mm : !op
  }

  transform.named_sequence private @fills_small_tiles(%op: !op {transform.readonly}) -> !op {
    %tiles, %medium, %large = transform.include @measure failures(propagate) (%op) : (!op) -> (!n, !n, !n)
    transform.match.param.cmpi lt %tiles, %medium : !n
    transform.yield %op : !op
  }

  // Schedules the products in %root whose scales sm_120a applies in its instruction.
  transform.named_sequence @mma_sync_for_microscaled(%root: !op {transform.readonly}) {
    %c128 = transform.param.constant 128 : i64 -> !n
    %micro:4 = transform.include @tile_microscaled failures(propagate) (%root, %c128, %c128) : (!op, !n, !n) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %micro#0 mma_sync warps [2, 4]
    transform.heddle.copy_with %micro#1 tma
    transform.heddle.pipeline %micro#2 stages 3 or_fewer
    transform.heddle.specialize_warps %micro#2
    transform.heddle.persist %micro#3 group 8
    transform.yield
  }
}
