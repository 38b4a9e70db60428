// Upstream leaves a reduction dimension with a size of 0 whole.
// RUN: heddle check %s | FileCheck %s
// CHECK: after transform.structured.tile_reduction_using_forall: all 4 elements are exact
!op = !transform.any_op
func.func @f(%x: tensor<4x3x8xf32>, %o: tensor<4xf32>) -> tensor<4xf32> {
  %r = linalg.reduce {arith.addf} ins(%x : tensor<4x3x8xf32>) outs(%o : tensor<4xf32>) dimensions = [1, 2]
  return %r : tensor<4xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %r = transform.structured.match ops{["linalg.reduce"]} in %root : (!op) -> !op
    %g = transform.structured.generalize %r : (!op) -> !op
    %p:4 = transform.structured.tile_reduction_using_forall %g reduction_dims = [1, 2] by tile_sizes = [0, 0, 4] : (!op) -> (!op, !op, !op, !op)
    transform.yield
  }
}
