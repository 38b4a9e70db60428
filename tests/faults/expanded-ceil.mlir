// The pass computes `ceil` through an i64, which is right only for numbers that fit one.
// RUN: not heddle compile %s --target sm_80 -o %t 2>&1 | FileCheck %s
// CHECK: error: transform.apply_registered_pass changed the result
func.func @f(%x: tensor<64xf32>) -> tensor<64xf32> {
  %r = math.ceil %x : tensor<64xf32>
  return %r : tensor<64xf32>
}
transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
  %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
  transform.apply_registered_pass "math-expand-ops" to %f : (!transform.any_op) -> !transform.any_op
  transform.yield
}
