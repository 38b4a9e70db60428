// Bufferization sums into %y, but the caller's tensor must stay as it is.
// RUN: heddle check %s --target sm_80 | FileCheck %s
// CHECK: kernel, simulated on 4 multiprocessors: all 6 elements are exact
func.func @f(%x: tensor<6x5xf32>, %y: tensor<6xf32>) -> tensor<6xf32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<6x5xf32>) outs(%y : tensor<6xf32>) dimensions = [1]
  return %r : tensor<6xf32>
}
transform.named_sequence @__transform_main(%root: !transform.any_op {transform.consumed}) {
  transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root {bufferize_function_boundaries = true}
    : (!transform.any_op) -> !transform.any_op
  transform.yield
}
