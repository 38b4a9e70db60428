// Each tile becomes kernels of its own. The tensor is nearly right before the last, which is no fault.
// RUN: heddle check %s --target sm_90a --kernel-only | FileCheck %s
// CHECK: on normal inputs, which show lost precision: all 56 elements are exact
func.func @f(%a: tensor<7x8xf32>, %b: tensor<7x8xf32>) -> tensor<7x8xf32> {
  %r = linalg.negf ins(%a : tensor<7x8xf32>) outs(%b : tensor<7x8xf32>) -> tensor<7x8xf32>
  return %r : tensor<7x8xf32>
}
!op = !transform.any_op
transform.named_sequence @__transform_main(%root: !op {transform.consumed}) {
  %op = transform.structured.match ops{["linalg.negf"]} in %root : (!op) -> !op
  %tile, %loop = transform.structured.tile_using_for %op tile_sizes [3, 0] : (!op) -> (!op, !op)
  transform.loop.unroll %loop {factor = 3} : !op
  transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root {bufferize_function_boundaries = true} : (!op) -> !op
  transform.yield
}
