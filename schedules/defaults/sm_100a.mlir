// tcgen05 on a B200.
!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    transform.include @flatten_all failures(propagate) (%root) : (!op) -> ()
    transform.include @vary_with_rows failures(propagate) (%root) : (!op) -> ()
    transform.include @tcgen05_for_online_chains failures(propagate) (%root) : (!op) -> ()
    transform.include @tcgen05_for_quantized failures(propagate) (%root) : (!op) -> ()
    transform.include @tcgen05_for_products failures(propagate) (%root) : (!op) -> ()
    transform.include @fma_by_tma failures(propagate) (%root) : (!op) -> ()
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.include @tile_reductions failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }
}
