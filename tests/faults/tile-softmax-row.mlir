// Each piece of a row would be normalized by itself.
// RUN: not heddle apply %s 2>&1 | FileCheck %s
// CHECK: error: dimension 1 is the one that this softmax sums along
!op = !transform.any_op
func.func @f(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %e = tensor.empty() : tensor<4x8xf32>
  %r = linalg.softmax dimension(1) ins(%x : tensor<4x8xf32>) outs(%e : tensor<4x8xf32>) -> tensor<4x8xf32>
  return %r : tensor<4x8xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %s = transform.structured.match ops{["linalg.softmax"]} in %root : (!op) -> !op
    %t, %l = transform.structured.tile_using_for %s tile_sizes [0, 4] : (!op) -> (!op, !op)
    transform.yield
  }
}
