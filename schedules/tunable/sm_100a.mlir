// What `heddle tune` searches on sm_100a. The ops that have no knobs here get the default's rules.
!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    transform.include @flatten_all failures(propagate) (%root) : (!op) -> ()
    transform.include @tune_tcgen05_chains failures(propagate) (%root) : (!op) -> ()
    transform.include @tcgen05_for_quantized failures(propagate) (%root) : (!op) -> ()
    %functions = transform.include @find_functions_with_products failures(propagate) (%root) : (!op) -> !op
    transform.foreach %functions : !op {
    ^bb0(%function: !op):
      transform.include @swap_by_knob failures(propagate) (%function) : (!op) -> ()
      %all = transform.collect_matching @suits in %function : (!op) -> !op
      transform.include @tune_tcgen05 failures(propagate) (%all) : (!op) -> ()
    }
    transform.include @tcgen05_for_products failures(propagate) (%root) : (!op) -> ()
    transform.include @fma_by_tma failures(propagate) (%root) : (!op) -> ()
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.include @tune_reductions failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @suits(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, i8, f8E4M3FN, f8E5M2] computed false convolution false
    transform.yield %op : !op
  }
}
