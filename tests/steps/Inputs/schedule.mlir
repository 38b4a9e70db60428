// Every choice is a knob, so that one script serves many tests.
!op = !transform.any_op
!n = !transform.param<i64>

transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
  %parts = transform.tune.knob<"parts"> options = [1, 2, 3, 20] -> !n
  %columns = transform.tune.knob<"columns"> options = [64, 16] -> !n
  %depth = transform.tune.knob<"depth"> options = [64, 96] -> !n

  %mm = transform.heddle.match_contraction in %root : (!op) -> !op
  %split = transform.heddle.split_k %mm %parts : (!op, !n) -> !op
  transform.tune.alternatives<"swap"> {
    transform.yield
  }, {
    %all = transform.heddle.match_contraction in %root : (!op) -> !op
    %swapped = transform.heddle.swap_operands %all : (!op) -> !op
  }
  %ready = transform.heddle.match_contraction in %root : (!op) -> !op
  %tile, %grid = transform.heddle.tile_to_blocks %ready [64, %columns] : (!op, !n) -> (!op, !op)
  %step, %k = transform.heddle.tile_k %tile %depth bytes : (!op, !n) -> (!op, !op)
  %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
  transform.tune.alternatives<"unit"> {
    transform.heddle.map_to_mma %op wgmma warps [4, 1] : !op
    transform.heddle.copy_with %a, %b tma : !op, !op
    transform.heddle.specialize_warps %k : !op
    transform.heddle.stage_result %grid tma : !op
  }, {
    transform.heddle.map_to_mma %op mma_sync warps [4, 1] : !op
    transform.heddle.copy_with %a, %b cp_async : !op, !op
  }, {
    transform.heddle.map_to_mma %op mfma warps [2, 1] : !op
  }, {
    transform.heddle.map_to_fma %op [4, 1] : !op
  }, {
    transform.heddle.map_to_mma %op wgmma warps [4, 1] : !op
    transform.heddle.copy_with %a, %b tma : !op, !op
  }
  transform.heddle.pipeline %k stages 3 : !op
  transform.tune.alternatives<"stream"> {
    transform.yield
  }, {
    transform.heddle.stream_k %grid : !op
    transform.heddle.persist %grid group 2 : !op
  }, {
    transform.heddle.stream_k %grid : !op
    transform.heddle.cluster %grid [2, 1] : !op
  }, {
    transform.heddle.stream_k %grid : !op
    transform.heddle.alternate_tiles %grid : !op
  }
  transform.yield
}
