// EXPECT: error: @visit is re-entered through foreach_match without end
// RUN: not heddle apply %s 2>&1 | FileCheck %s
func.func @project(%x: tensor<48x24xf32>, %w: tensor<24x80xf32>, %y: tensor<48x80xf32>) -> tensor<48x80xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<48x24xf32>, tensor<24x80xf32>)
                     outs(%y : tensor<48x80xf32>) -> tensor<48x80xf32>
  return %r : tensor<48x80xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @is_matmul(%h: !transform.any_op {transform.readonly}) -> !transform.any_op {
    transform.match.operation_name %h ["linalg.matmul"] : !transform.any_op
    transform.yield %h : !transform.any_op
  }
  transform.named_sequence @visit(%h: !transform.any_op {transform.readonly}) {
    %fn = transform.get_parent_op %h {op_name = "func.func"} : (!transform.any_op) -> !transform.any_op
    // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: @visit runs itself through this transform.foreach_match, but sequences cannot recurse
    %u = transform.foreach_match in %fn @is_matmul -> @visit : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.include @visit failures(propagate) (%mm) : (!transform.any_op) -> ()
    transform.yield
  }
}
