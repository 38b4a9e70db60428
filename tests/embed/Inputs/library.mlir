!op = !transform.any_op
!size = !transform.param<i64>
transform.named_sequence @in_tiles(%root: !op {transform.readonly}, %rows: !size {transform.readonly}) {
  %mm = transform.heddle.match_contraction in %root : (!op) -> !op
  %tile, %grid = transform.heddle.tile_to_blocks %mm [%rows, 64] : (!op, !size) -> (!op, !op)
  transform.yield
}
