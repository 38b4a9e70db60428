// Tuned on the stand-in GPU.
// stages=2: 5.0 us
!op = !transform.any_op
module attributes {transform.with_named_sequence, heddle.format_version = 1} {

transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
  %stages = transform.param.constant 2 : i64 -> !transform.param<i64>
  %mm = transform.heddle.match_contraction in %root : (!op) -> !op
  %swapped = transform.heddle.swap_operands %mm : (!op) -> !op
  %parts = transform.heddle.split_k %swapped 2 : (!op) -> !op
  %tile, %grid = transform.heddle.tile_to_blocks %parts [64, 64] : (!op) -> (!op, !op)
  %step, %k = transform.heddle.tile_k %tile 64 bytes : (!op) -> (!op, !op)
  %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
  transform.heddle.map_to_mma %op mma_sync warps [2, 2] : !op
  transform.heddle.copy_with %a, %b cp_async : !op, !op
  transform.heddle.pipeline %k stages %stages : !op, !transform.param<i64>
  transform.heddle.fetch_ahead %grid : !op
  transform.yield 
}

}
