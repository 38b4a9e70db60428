// Upstream widens the slice by the offset, so the tiles read the right elements.
// RUN: heddle check %s | FileCheck %s
// CHECK: after transform.structured.tile_using_for: all 8 elements are exact
!op = !transform.any_op
func.func @f(%x: tensor<10xf32>) -> tensor<8xf32> {
  %e = tensor.empty() : tensor<8xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i + 2)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<10xf32>) outs(%e : tensor<8xf32>) {
  ^bb0(%v: f32, %o: f32):
    linalg.yield %v : f32
  } -> tensor<8xf32>
  return %r : tensor<8xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %g = transform.structured.match ops{["linalg.generic"]} in %root : (!op) -> !op
    %t, %l = transform.structured.tile_using_for %g tile_sizes [4] : (!op) -> (!op, !op)
    transform.yield
  }
}
