!op = !transform.any_op
!size = !transform.param<i64>
transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
  %rows = transform.tune.knob<"rows"> options = [64, 32] -> !size
  %mm = transform.heddle.match_contraction in %root : (!op) -> !op
  %tile, %grid = transform.heddle.tile_to_blocks %mm [%rows, 64] : (!op, !size) -> (!op, !op)
  %step, %k = transform.heddle.tile_k %tile 16 : (!op) -> (!op, !op)
  %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
  transform.heddle.map_to_fma %op [4, 4] : !op
  transform.yield
}
