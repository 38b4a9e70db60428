// Each block computes a tile of the result, straight from global memory.
!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    %tile, %grid = transform.heddle.tile_to_blocks %mm [64, 64] : (!op) -> (!op, !op)
    transform.yield
  }
}
