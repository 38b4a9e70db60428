// A producer copies K and V a step ahead.
!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %both = transform.heddle.match_contraction in %root : (!op) -> !op
    %qk, %pv = transform.split_handle %both : (!op) -> (!op, !op)
    %tile, %grid = transform.heddle.tile_to_blocks %pv [128, 64] : (!op) -> (!op, !op)
    %step, %keys = transform.heddle.tile_k %tile 128 : (!op) -> (!op, !op)
    %score = transform.heddle.fuse_into %qk, %keys : (!op, !op) -> !op
    %s, %q, %k = transform.heddle.promote_operands %score [0, 1] : (!op) -> (!op, !op, !op)
    %o, %v = transform.heddle.promote_operands %step [1] : (!op) -> (!op, !op)
    transform.heddle.map_to_mma %s tcgen05 warps [8, 1] : !op
    transform.heddle.map_to_mma %o tcgen05 warps [8, 1] : !op
    transform.heddle.skip_masked %keys : !op
    transform.heddle.copy_with %q, %k, %v tma : !op, !op, !op
    transform.heddle.pipeline %keys stages 2 : !op
    transform.heddle.specialize_warps %keys : !op
    transform.yield
  }
}
