// EXPECT: ok: an empty 0x80 result; no division by zero, no launch
// RUN: heddle apply %s 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: heddle check %s | FileCheck %s --check-prefix=SAME
// CHECK: func.func @project
// CHECK-NEXT: return %arg2
// SAME: nothing to compare
func.func @project(%x: tensor<0x24xf32>, %w: tensor<24x80xf32>, %y: tensor<0x80xf32>) -> tensor<0x80xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<0x24xf32>, tensor<24x80xf32>)
                     outs(%y : tensor<0x80xf32>) -> tensor<0x80xf32>
  return %r : tensor<0x80xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %t, %l = transform.structured.tile_using_forall %mm num_threads [4, 4] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
