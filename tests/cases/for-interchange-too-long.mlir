// EXPECT: error: interchange has 4 entries for 3 loops
// RUN: not heddle apply %s 2>&1 | FileCheck %s
func.func @project(%x: tensor<48x24xf32>, %w: tensor<24x80xf32>, %y: tensor<48x80xf32>) -> tensor<48x80xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<48x24xf32>, tensor<24x80xf32>)
                     outs(%y : tensor<48x80xf32>) -> tensor<48x80xf32>
  return %r : tensor<48x80xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: interchange has 4 entries for 3 loops
    %t, %l:3 = transform.structured.tile_using_for %mm tile_sizes [8, 16, 4] interchange = [3, 0, 1, 2] : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}
