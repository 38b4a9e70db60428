// These patterns undo each other.
// RUN: not prlimit --data=2500000000 heddle compile %s --target sm_80 -o %t 2>&1 | FileCheck %s
// CHECK: error: transform.apply_patterns does not converge
func.func @f(%a0: tensor<8x8xf32>, %a1: tensor<8x8xf32>, %a2: tensor<8x8xf32>) -> (tensor<8x8xf32>) {
  %v1 = linalg.matmul  ins(%a0, %a1 : tensor<8x8xf32>, tensor<8x8xf32>) outs(%a2 : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %v1 : tensor<8x8xf32>
}
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %f0 = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    %f = transform.structured.vectorize_children_and_apply_patterns %f0 : (!op) -> !op
    transform.apply_patterns to %f {
      transform.apply_patterns.canonicalization
      transform.apply_patterns.vector.lower_contraction
      transform.apply_patterns.vector.lower_outerproduct
      transform.apply_patterns.vector.unroll_from_elements
    } : !op
    transform.yield
  }
}
