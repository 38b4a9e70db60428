// EXPECT: ok: out[i][j] = in[i][11 - j] as before tiling (or an error naming the decreasing indexing map)
// RUN: not heddle apply %s 2>&1 | FileCheck %s
func.func @mirror(%in0: tensor<6x12xf32>, %out: tensor<6x12xf32>) -> tensor<6x12xf32> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, 11 - j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%in0 : tensor<6x12xf32>) outs(%out : tensor<6x12xf32>) {
  ^bb0(%v0: f32, %acc: f32):
    linalg.yield %v0 : f32
  } -> tensor<6x12xf32>
  return %r : tensor<6x12xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.generic"]} in %root : (!transform.any_op) -> !transform.any_op
    // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: dimension 1 cannot be tiled: in the indexing map affine_map<(d0, d1) -> (d0, -d1 + 11)>, its index is not a sum of loops with positive factors, so a tile would read the wrong slice
    %t, %l = transform.structured.tile_using_for %op tile_sizes [0, 4] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
