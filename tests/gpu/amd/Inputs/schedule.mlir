// INSTRUCTION and the line of STEPS are for `sed` to fill in.
!op = !transform.any_op
!n = !transform.param<i64>
transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
  %depth = transform.tune.knob<"k"> options = [32, 4, 16, 24, 48, 64, 96] -> !n
  %rows = transform.tune.knob<"rows"> options = [32, 48] -> !n
  %across = transform.tune.knob<"across"> options = [2, 3] -> !n
  %mm = transform.heddle.match_contraction in %root : (!op) -> !op
  %tile, %grid = transform.heddle.tile_to_blocks %mm [%rows, 64] : (!op, !n) -> (!op, !op)
  %step, %k = transform.heddle.tile_k %tile %depth : (!op, !n) -> (!op, !op)
  %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
  transform.heddle.map_to_mma %op INSTRUCTION warps [2, %across] : !op, !n
  // STEPS
  transform.yield
}
