// What `heddle tune` searches on gfx90a. The ops that have no knobs here get the default's rules.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    transform.include @flatten_all failures(propagate) (%root) : (!op) -> ()
    transform.include @mfma_for_online_chains failures(propagate) (%root) : (!op) -> ()
    transform.include @mfma_for_packed failures(propagate) (%root) : (!op) -> ()
    // f32 is multiplied exactly, even where TF32 is allowed.
    transform.tune.alternatives<"tf32"> selected_region = 0 {
      transform.yield
    }, {
      transform.yield
    }
    %functions = transform.include @find_functions_with_products failures(propagate) (%root) : (!op) -> !op
    transform.foreach %functions : !op {
    ^bb0(%function: !op):
      transform.include @swap_by_knob failures(propagate) (%function) : (!op) -> ()
      %all = transform.collect_matching @suits in %function : (!op) -> !op
      transform.include @products failures(propagate) (%all) : (!op) -> ()
    }
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.include @tune_reductions failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @products(%all: !op {transform.consumed}) {
    %op, %inputs, %k, %grid, %down, %across = transform.include @tile_for_warps failures(propagate)
      (%all) : (!op) -> (!op, !op, !op, !op, !n, !n)
    transform.heddle.map_to_mma %op mfma warps [%down, %across]
    %stages = transform.tune.knob<"stages"> options = [2, 1] -> !n
    transform.heddle.pipeline %k stages %stages
    transform.tune.alternatives<"stagger"> {
      transform.yield
    }, {
      transform.heddle.stagger_warps %k
    }
    transform.yield
  }

  transform.named_sequence @suits(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, f32, i8]
    transform.yield %op : !op
  }
}
