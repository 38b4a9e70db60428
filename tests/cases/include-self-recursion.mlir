// EXPECT: error: @again includes itself
// RUN: not heddle apply %s 2>&1 | FileCheck %s
func.func @project(%x: tensor<48x24xf32>, %w: tensor<24x80xf32>, %y: tensor<48x80xf32>) -> tensor<48x80xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<48x24xf32>, tensor<24x80xf32>)
                     outs(%y : tensor<48x80xf32>) -> tensor<48x80xf32>
  return %r : tensor<48x80xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @again(%h: !transform.any_op {transform.readonly}) {
    // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: @again runs itself through this transform.include, but sequences cannot recurse
    transform.include @again failures(propagate) (%h) : (!transform.any_op) -> ()
    transform.yield
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    transform.include @again failures(propagate) (%root) : (!transform.any_op) -> ()
    transform.yield
  }
}
