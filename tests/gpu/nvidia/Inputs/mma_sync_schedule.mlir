// Every choice is a knob, so that one script serves many tests.
!op = !transform.any_op
!n = !transform.param<i64>

transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
  %rows = transform.tune.knob<"rows"> options = [64, 16, 48, 256] -> !n
  %columns = transform.tune.knob<"columns"> options = [64, 16, 48, 96, 256] -> !n
  %depth = transform.tune.knob<"depth"> options = [64, 6, 16, 32, 96, 128, 256] -> !n
  %down = transform.tune.knob<"down"> options = [2, 1, 3, 4, 16] -> !n
  %across = transform.tune.knob<"across"> options = [2, 1, 3, 4] -> !n
  %stages = transform.tune.knob<"stages"> options = [3, 1, 2, 5] -> !n

  %mm = transform.heddle.match_contraction in %root : (!op) -> !op
  %tile, %grid = transform.heddle.tile_to_blocks %mm [%rows, %columns] : (!op, !n, !n) -> (!op, !op)
  %step, %k = transform.heddle.tile_k %tile %depth bytes : (!op, !n) -> (!op, !op)
  %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
  transform.tune.alternatives<"unit"> {
    transform.heddle.map_to_mma %op mma_sync warps [%down, %across] : !op, !n, !n
  }, {
    transform.heddle.map_to_mma %op wgmma warps [4, 1] : !op
  }, {
    transform.heddle.map_to_fma %op [4, 4] : !op
  }
  transform.tune.alternatives<"copies"> {
    transform.heddle.copy_with %a, %b cp_async : !op, !op
  }, {
    transform.heddle.copy_with %a cp_async : !op
  }, {
    transform.heddle.copy_with %a, %b vector : !op, !op
  }, {
    transform.heddle.copy_with %a, %b tma : !op, !op
    transform.heddle.specialize_warps %k : !op
  }
  transform.heddle.pipeline %k stages %stages : !op, !n
  transform.tune.alternatives<"persist"> {
    transform.yield
  }, {
    transform.heddle.persist %grid group 2 : !op
  }
  transform.yield
}
