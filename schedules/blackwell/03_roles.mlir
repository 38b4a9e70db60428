// One thread copies and another multiplies. The eight warps have only the epilogue.
!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 256] : (!op) -> (!op, !op)
    %step, %k = transform.heddle.tile_k %tile 64 : (!op) -> (!op, !op)
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
    transform.heddle.map_to_mma %op tcgen05 warps [8, 1] : !op
    transform.heddle.copy_with %a, %b tma : !op, !op
    transform.heddle.pipeline %k stages 4 : !op
    transform.heddle.specialize_warps %k : !op
    transform.heddle.stage_result %grid tma : !op
    transform.yield
  }
}
