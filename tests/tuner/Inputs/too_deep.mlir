!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 256] : (!op) -> (!op, !op)
    %step, %k = transform.heddle.tile_k %tile 64 : (!op) -> (!op, !op)
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
    transform.heddle.map_to_mma %op wgmma warps [8, 1] : !op
    transform.heddle.copy_with %a, %b tma : !op, !op
    %stages = transform.tune.knob<"stages"> options = [50, 60] -> !transform.param<i64>
    transform.heddle.pipeline %k stages %stages : !op, !transform.param<i64>
    transform.yield
  }
}
