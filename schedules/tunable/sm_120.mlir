// What `heddle tune` searches on sm_120. The ops that have no knobs here get the default's rules.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    transform.include @flatten_all failures(propagate) (%root) : (!op) -> ()
    transform.include @mma_sync_for_online_chains failures(propagate) (%root) : (!op) -> ()
    %depth = transform.param.constant 64 : i64 -> !n
    transform.include @mma_sync_for_quantized failures(propagate) (%root, %depth) : (!op, !n) -> ()
    %functions = transform.include @find_functions_with_products failures(propagate) (%root) : (!op) -> !op
    transform.foreach %functions : !op {
    ^bb0(%function: !op):
      transform.include @swap_by_knob failures(propagate) (%function) : (!op) -> ()
      %all = transform.collect_matching @suits in %function : (!op) -> !op
      transform.include @products failures(propagate) (%all) : (!op) -> ()
    }
    transform.include @mma_sync_for_common_types failures(propagate) (%root, %depth) : (!op, !n) -> ()
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.include @tune_reductions failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @products(%all: !op {transform.consumed}) {
    %op, %inputs, %k, %grid, %down, %across = transform.include @tile_for_warps failures(propagate)
      (%all) : (!op) -> (!op, !op, !op, !op, !n, !n)
    transform.heddle.map_to_mma %op mma_sync warps [%down, %across]
    transform.heddle.copy_with %inputs cp_async
    %stages = transform.tune.knob<"stages"> options = [2, 3, 4, 5] -> !n
    transform.heddle.pipeline %k stages %stages
    transform.tune.alternatives<"store_directly"> {
      transform.heddle.stage_result %grid vector
    }, {
      transform.yield
    }
    transform.yield
  }

  transform.named_sequence @suits(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, i8, f8E4M3FN, f8E5M2] computed false convolution false
    transform.yield %op : !op
  }
}
