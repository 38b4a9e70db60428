// EXPECT: ok: the 6-iteration loop is fully unrolled or left alone (or an error naming the factor)
// RUN: not heddle apply %s 2>&1 | FileCheck %s
func.func @project(%x: tensor<48x24xf32>, %w: tensor<24x80xf32>, %y: tensor<48x80xf32>) -> tensor<48x80xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<48x24xf32>, tensor<24x80xf32>)
                     outs(%y : tensor<48x80xf32>) -> tensor<48x80xf32>
  return %r : tensor<48x80xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %t, %k = transform.structured.tile_using_for %mm tile_sizes [0, 0, 4] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: unroll factor 100000000 would copy a loop of 10 ops past the limit of 100000 new ops
    transform.loop.unroll %k {factor = 100000000} : !transform.any_op
    transform.yield
  }
}
