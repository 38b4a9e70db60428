// A matcher may hold only match ops.
// RUN: not heddle apply %s 2>&1 | FileCheck %s
// CHECK: error: a matcher may hold only match ops
func.func @double(%x: tensor<8xf32>) -> tensor<8xf32> {
  %r = linalg.add ins(%x, %x : tensor<8xf32>, tensor<8xf32>) outs(%x : tensor<8xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @marked(%op: !transform.any_op {transform.readonly}) -> !transform.any_op {
    transform.annotate %op "seen" : !transform.any_op
    transform.yield %op : !transform.any_op
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %all = transform.collect_matching @marked in %root : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
