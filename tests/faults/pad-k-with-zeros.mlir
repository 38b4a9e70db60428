// Zeros along K add nothing to a matmul.
// RUN: heddle check %s | FileCheck %s
// CHECK: after transform.structured.pad: all 64 elements are exact
!op = !transform.any_op
func.func @f(%a: tensor<8x10xf32>, %b: tensor<10x8xf32>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<8x10xf32>, tensor<10x8xf32>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %r : tensor<8x8xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %p:3 = transform.structured.pad %mm pad_to_multiple_of [16] {padding_dimensions = [2], padding_values = [0.0 : f32, 0.0 : f32, 0.0 : f32]} : (!op) -> (!op, !op, !op)
    transform.yield
  }
}
