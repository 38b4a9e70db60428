// The knobs that the tunable scripts have in common. Where there are two alternatives, region 1 does what their name
// says. A group of knobs is in a loop over its ops, so the search reaches it only if the function has one.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  transform.named_sequence @tune_reductions(%root: !op {transform.readonly}) {
    %reductions = transform.heddle.match_reduction in %root
    %with_reductions = transform.get_parent_op %reductions {op_name = "func.func", deduplicate} : (!op) -> !op
    transform.foreach %with_reductions : !op {
    ^bb0(%function: !op):
      transform.include @rows failures(propagate) (%function) : (!op) -> ()
    }
    transform.yield
  }

  // The elements of a block, and the longest row that stays in its registers.
  transform.named_sequence private @rows(%root: !op {transform.readonly}) {
    transform.tune.alternatives<"whole_reductions"> {
      transform.include @split_reductions failures(propagate) (%root) : (!op) -> ()
    }, {
      transform.yield
    }
    %all = transform.heddle.match_reduction in %root
    %rows, %columns = transform.tune.alternatives<"row_tile"> -> !n, !n {
      %parts, %m, %n = transform.heddle.pick_rows %all elements 4096 longest 32768 blocks 256
      transform.yield %m, %n : !n, !n
    }, {
      %parts, %m, %n = transform.heddle.pick_rows %all elements 1024 longest 32768 blocks 256
      transform.yield %m, %n : !n, !n
    }, {
      %parts, %m, %n = transform.heddle.pick_rows %all elements 16384 longest 32768 blocks 256
      transform.yield %m, %n : !n, !n
    }, {
      %parts, %m, %n = transform.heddle.pick_rows %all elements 4096 longest 8192 blocks 256
      transform.yield %m, %n : !n, !n
    }, {
      %parts, %m, %n = transform.heddle.pick_rows %all elements 2048 longest 4096 blocks 256
      transform.yield %m, %n : !n, !n
    }
    %tile, %grid = transform.heddle.tile_to_blocks %all [%rows, %columns]
    transform.include @sum_long_rows_online failures(propagate) (%tile) : (!op) -> ()
    transform.yield
  }

  // The functions in %root that have products left. Siblings share a block only if one handle holds both, so their
  // loops are over functions.
  transform.named_sequence @find_functions_with_products(%root: !op {transform.readonly}) -> !op {
    %products = transform.collect_matching @is_untiled in %root : (!op) -> !op
    %functions = transform.get_parent_op %products {op_name = "func.func", deduplicate} : (!op) -> !op
    transform.yield %functions : !op
  }

  transform.named_sequence @swap_by_knob(%root: !op {transform.readonly}) {
    transform.tune.alternatives<"swap_operands"> {
      transform.yield
    }, {
      %all = transform.collect_matching @is_untiled in %root : (!op) -> !op
      %swapped = transform.heddle.swap_operands %all
    }
    transform.yield
  }

  transform.named_sequence @split_by_knob(%whole: !op {transform.consumed}) -> !op {
    %parts = transform.tune.knob<"split_k"> options = [1, 2, 4, 8, 32] -> !n
    %mm = transform.heddle.split_k %whole %parts
    transform.yield %mm : !op
  }

  // Splits and tiles %whole. Returns the contraction, its promoted inputs, the K loop and the grid.
  transform.named_sequence @tile_by_knobs(%whole: !op {transform.consumed}, %rows: !n {transform.readonly},
      %columns: !n {transform.readonly}) -> (!op, !op, !op, !op) {
    %k_bytes = transform.tune.knob<"k_bytes"> options = [128, 64, 256] -> !n
    %mm = transform.include @split_by_knob failures(propagate) (%whole) : (!op) -> !op
    %tile, %grid = transform.heddle.tile_to_blocks %mm [%rows, %columns]
    %step, %k = transform.heddle.tile_k %tile %k_bytes bytes
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
    %inputs = transform.merge_handles %a, %b : !op
    transform.yield %op, %inputs, %k, %grid : !op, !op, !op, !op
  }

  // The same with a knob for the tile and its grid of warps, whose two sides it also returns. A warp's part is at
  // most 64x64, but in the last layout.
  transform.named_sequence @tile_for_warps(%whole: !op {transform.consumed}) -> (!op, !op, !op, !op, !n, !n) {
    %rows, %columns, %down, %across = transform.tune.alternatives<"layout"> -> !n, !n, !n, !n {
      %m = transform.param.constant 128 : i64 -> !n
      %n = transform.param.constant 128 : i64 -> !n
      %d = transform.param.constant 2 : i64 -> !n
      %a = transform.param.constant 4 : i64 -> !n
      transform.yield %m, %n, %d, %a : !n, !n, !n, !n
    }, {
      %m = transform.param.constant 128 : i64 -> !n
      %n = transform.param.constant 128 : i64 -> !n
      %d = transform.param.constant 2 : i64 -> !n
      %a = transform.param.constant 2 : i64 -> !n
      transform.yield %m, %n, %d, %a : !n, !n, !n, !n
    }, {
      %m = transform.param.constant 128 : i64 -> !n
      %n = transform.param.constant 256 : i64 -> !n
      %d = transform.param.constant 2 : i64 -> !n
      %a = transform.param.constant 4 : i64 -> !n
      transform.yield %m, %n, %d, %a : !n, !n, !n, !n
    }, {
      %m = transform.param.constant 256 : i64 -> !n
      %n = transform.param.constant 128 : i64 -> !n
      %d = transform.param.constant 4 : i64 -> !n
      %a = transform.param.constant 2 : i64 -> !n
      transform.yield %m, %n, %d, %a : !n, !n, !n, !n
    }, {
      %m = transform.param.constant 128 : i64 -> !n
      %n = transform.param.constant 64 : i64 -> !n
      %d = transform.param.constant 2 : i64 -> !n
      %a = transform.param.constant 2 : i64 -> !n
      transform.yield %m, %n, %d, %a : !n, !n, !n, !n
    }, {
      %m = transform.param.constant 64 : i64 -> !n
      %n = transform.param.constant 64 : i64 -> !n
      %d = transform.param.constant 2 : i64 -> !n
      %a = transform.param.constant 2 : i64 -> !n
      transform.yield %m, %n, %d, %a : !n, !n, !n, !n
    }, {
      %m = transform.param.constant 64 : i64 -> !n
      %n = transform.param.constant 16 : i64 -> !n
      %d = transform.param.constant 4 : i64 -> !n
      %a = transform.param.constant 1 : i64 -> !n
      transform.yield %m, %n, %d, %a : !n, !n, !n, !n
    }, {
      %m = transform.param.constant 256 : i64 -> !n
      %n = transform.param.constant 256 : i64 -> !n
      %d = transform.param.constant 2 : i64 -> !n
      %a = transform.param.constant 4 : i64 -> !n
      transform.yield %m, %n, %d, %a : !n, !n, !n, !n
    }
    %made:4 = transform.include @tile_by_knobs failures(propagate) (%whole, %rows, %columns) : (!op, !n, !n) -> (!op, !op, !op, !op)
    %group = transform.tune.knob<"group"> options = [8, 4, 16] -> !n
    // How blocks get their tiles: one each, in turn, or with the last wave's steps shared out.
    transform.tune.alternatives<"grid"> {
      transform.yield
    }, {
      transform.heddle.persist %made#3 group %group
    }, {
      transform.heddle.persist %made#3 group %group
      transform.heddle.stream_k %made#3
    }
    transform.yield %made#0, %made#1, %made#2, %made#3, %down, %across : !op, !op, !op, !op, !n, !n
  }
}
