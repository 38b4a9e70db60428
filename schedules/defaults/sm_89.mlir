// As sm_86, with fp8 on the tensor cores too.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    transform.include @vary_with_rows failures(propagate) (%root) : (!op) -> ()
    %depth = transform.param.constant 64 : i64 -> !n
    transform.include @mma_sync_for_common_types failures(propagate) (%root, %depth) : (!op, !n) -> ()
    transform.include @mma_sync_for_fp8 failures(propagate) (%root, %depth) : (!op, !n) -> ()
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }
}
