// EXPECT: error: "linalg.matmull" is not a known op, so the schedule would do nothing
// RUN: not heddle apply %s 2>&1 | FileCheck %s
func.func @project(%x: tensor<48x24xf32>, %w: tensor<24x80xf32>, %y: tensor<48x80xf32>) -> tensor<48x80xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<48x24xf32>, tensor<24x80xf32>)
                     outs(%y : tensor<48x80xf32>) -> tensor<48x80xf32>
  return %r : tensor<48x80xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: "linalg.matmull" is not a known op, so nothing can match it; did you mean 'linalg.matmul'?
    %mm = transform.structured.match ops{["linalg.matmull"]} in %root : (!transform.any_op) -> !transform.any_op
    %t, %l = transform.structured.tile_using_forall %mm tile_sizes [16, 16] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
