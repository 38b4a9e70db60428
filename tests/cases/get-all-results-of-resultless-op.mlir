// EXPECT: ok: an empty value handle and an unchanged payload
// RUN: heddle apply %s 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: heddle check %s | FileCheck %s --check-prefix=SAME
// CHECK: func.func @project
// CHECK-NEXT: linalg.matmul
// CHECK-NEXT: return
// SAME: nothing to compare
func.func @project(%x: tensor<48x24xf32>, %w: tensor<24x80xf32>, %y: tensor<48x80xf32>) -> tensor<48x80xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<48x24xf32>, tensor<24x80xf32>)
                     outs(%y : tensor<48x80xf32>) -> tensor<48x80xf32>
  return %r : tensor<48x80xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %ret = transform.structured.match ops{["func.return"]} in %root : (!transform.any_op) -> !transform.any_op
    %v = transform.get_result %ret[all] : (!transform.any_op) -> !transform.any_value
    transform.yield
  }
}
