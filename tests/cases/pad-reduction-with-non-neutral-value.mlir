// EXPECT: error: padding value 1.0 on reduction dimension 2 changes the result
// RUN: not heddle apply %s 2>&1 | FileCheck %s
func.func @project(%x: tensor<48x21xf32>, %w: tensor<21x80xf32>, %y: tensor<48x80xf32>) -> tensor<48x80xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<48x21xf32>, tensor<21x80xf32>)
                     outs(%y : tensor<48x80xf32>) -> tensor<48x80xf32>
  return %r : tensor<48x80xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: padding reduction dimension 2 with 1.000000e+00 : f32, 1.000000e+00 : f32 changes the result
    %p, %pad, %cp = transform.structured.pad %mm pad_to_multiple_of [8] {padding_values = [1.0 : f32, 1.0 : f32, 0.0 : f32], padding_dimensions = [2]} : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}
