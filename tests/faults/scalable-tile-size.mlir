// A scalable size is refused at its line.
// RUN: not heddle check %s 2>&1 | FileCheck %s
// CHECK: error: no GPU has scalable vectors
!op = !transform.any_op
func.func @f(%a: tensor<8x8xf32>, %b: tensor<8x8xf32>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<8x8xf32>, tensor<8x8xf32>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %r : tensor<8x8xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %t, %l = transform.structured.tile_using_for %mm tile_sizes [[2]] : (!op) -> (!op, !op)
    transform.yield
  }
}
