// EXPECT: error: the parameter tile size is 0, so only one of the two declared loops exists
// RUN: not heddle apply %s 2>&1 | FileCheck %s
func.func @project(%x: tensor<48x24xf32>, %w: tensor<24x80xf32>, %y: tensor<48x80xf32>) -> tensor<48x80xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<48x24xf32>, tensor<24x80xf32>)
                     outs(%y : tensor<48x80xf32>) -> tensor<48x80xf32>
  return %r : tensor<48x80xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %n = transform.param.constant 0 : i64 -> !transform.param<i64>
    // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: the tile sizes [0, 16] make 1 loop, but the step declares 2
    %t, %rows, %cols = transform.structured.tile_using_for %mm tile_sizes [%n, 16] : (!transform.any_op, !transform.param<i64>) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.annotate %rows "row_loop" : !transform.any_op
    transform.annotate %cols "column_loop" : !transform.any_op
    transform.yield
  }
}
