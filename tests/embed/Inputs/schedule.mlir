transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
  %rows = transform.tune.knob<"rows"> options = [64, 32, 128] -> !transform.param<i64>
  transform.include @in_tiles failures(propagate) (%root, %rows) : (!transform.any_op, !transform.param<i64>) -> ()
  transform.yield
}
