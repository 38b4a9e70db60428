// As sm_100a, but tcgen05 takes no integers here.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    transform.include @flatten_all failures(propagate) (%root) : (!op) -> ()
    transform.include @vary_with_rows failures(propagate) (%root) : (!op) -> ()
    transform.include @tcgen05_for_online_chains failures(propagate) (%root) : (!op) -> ()
    transform.include @tcgen05_for_quantized failures(propagate) (%root) : (!op) -> ()
    %bytes = transform.collect_matching @has_integers in %root : (!op) -> !op
    %depth = transform.param.constant 128 : i64 -> !n
    transform.include @mma_sync_by_size failures(propagate) (%bytes, %depth) : (!op, !n) -> ()
    transform.include @tcgen05_for_products failures(propagate) (%root) : (!op) -> ()
    transform.include @fma_by_tma failures(propagate) (%root) : (!op) -> ()
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.include @tile_reductions failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }
}
