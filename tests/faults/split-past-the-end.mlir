// Upstream leaves the op whole, so one script serves every size.
// RUN: heddle apply %s 2>&1 | FileCheck %s
// CHECK: warning: split point 16 leaves nothing after it
!op = !transform.any_op
func.func @f(%a: tensor<8x8xf32>, %b: tensor<8x8xf32>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<8x8xf32>, tensor<8x8xf32>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %r : tensor<8x8xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %p = transform.structured.split %mm after 16 {dimension = 0} : !op
    transform.yield
  }
}
