!op = !transform.any_op
!n = !transform.param<i64>

transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
  %stages = transform.tune.knob<"stages"> options = [5, 1, 2] -> !n
  %blocks = transform.tune.knob<"cluster"> options = [1, 2] -> !n
  %mm = transform.heddle.match_contraction in %root : (!op) -> !op
  %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 128] : (!op) -> (!op, !op)
  %step, %k = transform.heddle.tile_k %tile 64 : (!op) -> (!op, !op)
  %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
  transform.heddle.map_to_mma %op wgmma warps [4, 1] : !op
  transform.heddle.copy_with %a tma evict first : !op
  transform.heddle.copy_with %b tma evict last : !op
  transform.heddle.pipeline %k stages %stages : !op, !n
  transform.heddle.specialize_warps %k : !op
  transform.heddle.stage_result %grid tma : !op
  transform.heddle.persist %grid group 8 : !op
  transform.heddle.cluster %grid [%blocks, 1] : !op, !n
  transform.heddle.alternate_tiles %grid : !op
  transform.heddle.fetch_ahead %grid : !op
  transform.heddle.overlap_launches %grid : !op
  transform.yield
}
