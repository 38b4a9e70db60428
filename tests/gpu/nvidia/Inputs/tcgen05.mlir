// The line of STEPS is for `sed` to fill in.
!op = !transform.any_op
!n = !transform.param<i64>
transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
  %rows = transform.tune.knob<"rows"> options = [128, 64, 192, 256] -> !n
  %columns = transform.tune.knob<"columns"> options = [64, 24, 256, 272] -> !n
  %warps = transform.tune.knob<"warps"> options = [4, 2, 8] -> !n
  %mm = transform.heddle.match_contraction in %root : (!op) -> !op
  %tile, %grid = transform.heddle.tile_to_blocks %mm [%rows, %columns] : (!op, !n, !n) -> (!op, !op)
  %step, %k = transform.heddle.tile_k %tile 64 bytes : (!op) -> (!op, !op)
  %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
  transform.heddle.map_to_mma %op tcgen05 warps [%warps, 1] : !op, !n
  // STEPS
  transform.yield
}
