// Both products and the softmax share one loop over the keys.
!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %both = transform.heddle.match_contraction in %root : (!op) -> !op
    %qk, %pv = transform.split_handle %both : (!op) -> (!op, !op)
    %tile, %grid = transform.heddle.tile_to_blocks %pv [128, 64] : (!op) -> (!op, !op)
    %step, %keys = transform.heddle.tile_k %tile 64 : (!op) -> (!op, !op)
    %score = transform.heddle.fuse_into %qk, %keys : (!op, !op) -> !op
    transform.yield
  }
}
