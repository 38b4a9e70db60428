// EXPECT: error: vector size 4 is smaller than the reduction tile, whose extent is up to 8
// RUN: not heddle apply %s 2>&1 | FileCheck %s
func.func @project(%x: tensor<4x21xf32>, %w: tensor<21x4xf32>, %y: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<4x21xf32>, tensor<21x4xf32>)
                     outs(%y : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %t, %l = transform.structured.tile_using_for %mm tile_sizes [0, 0, 8] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: vector size 4 is smaller than dimension 2, whose extent is up to 8
    transform.structured.vectorize %t vector_sizes [4, 4, 4] : !transform.any_op
    transform.yield
  }
}
