// EXPECT: ok: result is y + x*w with partial tiles on M, N and K
// RUN: heddle apply %s 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: heddle check %s | FileCheck %s --check-prefix=SAME
// CHECK: scf.forall
// CHECK: scf.for
// CHECK: linalg.matmul {{.*}} -> tensor<?x?xf32>
// SAME: after transform.structured.tile_using_for: all 1073 elements are exact
func.func @project(%x: tensor<37x21xf32>, %w: tensor<21x29xf32>, %y: tensor<37x29xf32>) -> tensor<37x29xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<37x21xf32>, tensor<21x29xf32>)
                     outs(%y : tensor<37x29xf32>) -> tensor<37x29xf32>
  return %r : tensor<37x29xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %t, %l = transform.structured.tile_using_forall %mm tile_sizes [16, 16] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %t2, %k = transform.structured.tile_using_for %t tile_sizes [0, 0, 8] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
