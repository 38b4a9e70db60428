// Upstream ignores a spare padding value.
// RUN: heddle check %s | FileCheck %s
// CHECK: after transform.structured.pad_tiling_interface: all 48 elements are exact
!op = !transform.any_op
func.func @f(%a: tensor<6x8xf32>, %b: tensor<8x8xf32>, %c: tensor<6x8xf32>) -> tensor<6x8xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<6x8xf32>, tensor<8x8xf32>) outs(%c : tensor<6x8xf32>) -> tensor<6x8xf32>
  return %r : tensor<6x8xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %p:2 = transform.structured.pad_tiling_interface %mm to padding_sizes [8, 0, 0] {padding_values = [0.0 : f32, 0.0 : f32, 0.0 : f32, 0.0 : f32]} : (!op) -> (!op, !op)
    transform.yield
  }
}
