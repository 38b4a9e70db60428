// States no version, and so is of version 1.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %stages = transform.tune.knob<"stages"> options = [3, 2, 50] -> !n
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    %swapped = transform.heddle.swap_operands %mm : (!op) -> !op
    %parts = transform.heddle.split_k %swapped 2 : (!op) -> !op
    %tile, %grid = transform.heddle.tile_to_blocks %parts [64, 64] : (!op) -> (!op, !op)
    %step, %k = transform.heddle.tile_k %tile 64 bytes : (!op) -> (!op, !op)
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
    transform.heddle.map_to_mma %op mma_sync warps [2, 2] : !op
    transform.heddle.copy_with %a, %b cp_async : !op, !op
    transform.heddle.pipeline %k stages %stages : !op, !n
    transform.heddle.fetch_ahead %grid : !op
    transform.yield
  }
}
