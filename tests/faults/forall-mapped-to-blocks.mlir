// An upstream loop that is mapped to blocks is a grid.
// RUN: heddle check %s --target sm_90a | FileCheck %s
// CHECK: the sm_90a kernel, simulated {{.*}} elements are exact
!op = !transform.any_op
func.func @f(%a: tensor<128x64xf32>, %b: tensor<64x128xf32>, %c: tensor<128x128xf32>) -> tensor<128x128xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<128x64xf32>, tensor<64x128xf32>) outs(%c : tensor<128x128xf32>) -> tensor<128x128xf32>
  return %r : tensor<128x128xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %t, %g = transform.structured.tile_using_forall %mm tile_sizes [64, 64] (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!op) -> (!op, !op)
    transform.yield
  }
}
