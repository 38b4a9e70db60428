// For the targets that have TMA.
!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  // Returns the K loop, and the contraction in it.
  transform.named_sequence @feed_by_tma(%tile: !op {transform.consumed},
                                        %grid: !op {transform.readonly}) -> (!op, !op) {
    %step, %k = transform.heddle.tile_k %tile 128 bytes
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
    transform.heddle.copy_with %a, %b tma
    transform.heddle.specialize_warps %k
    transform.heddle.stage_result %grid tma
    transform.heddle.persist %grid group 8
    transform.heddle.overlap_launches %grid
    transform.yield %k, %op : !op, !op
  }

  // Schedules the products of f32 in %root.
  // With a producer, the other warps do little but multiply and add. Below this balance, their
  // reads of shared memory are the limit.
  transform.named_sequence @fma_by_tma(%root: !op {transform.readonly}) {
    %exact = transform.collect_matching @is_deep_f32 in %root : (!op) -> !op
    transform.foreach %exact : !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster, %down, %across = transform.heddle.pick_tile %mm from [
        [256, 128, 1, 16, 8], [128, 128, 1, 8, 8], [128, 64, 1, 8, 4], [128, 16, 1, 2, 4]
      ] multiprocessors 132 balance 48
      %split = transform.heddle.split_k %mm %parts
      %tile, %grid = transform.heddle.tile_to_blocks %split [%rows, %columns]
      %k, %op = transform.include @feed_by_tma failures(propagate) (%tile, %grid) : (!op, !op) -> (!op, !op)
      transform.heddle.map_to_fma %op [%down, %across]
      transform.heddle.pipeline %k stages 4 or_fewer
    }
    transform.yield
  }

  // Less than one step along K leaves a producer nothing to do ahead.
  transform.named_sequence private @is_deep_f32(%op: !op {transform.readonly}) -> !op {
    %mm = transform.include @is_f32 failures(propagate) (%op) : (!op) -> !op
    transform.heddle.match_size %mm depth at_least 128
    transform.yield %mm : !op
  }
}
