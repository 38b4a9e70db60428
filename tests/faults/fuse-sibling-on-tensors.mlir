// Two independent foralls on tensors may be fused.
// RUN: heddle check %s | FileCheck %s
// CHECK: after transform.loop.fuse_sibling: all 128 elements are exact
!op = !transform.any_op
func.func @f(%x: tensor<64xf32>, %y: tensor<64xf32>) -> (tensor<64xf32>, tensor<64xf32>) {
  %e = tensor.empty() : tensor<64xf32>
  %p = linalg.negf ins(%x : tensor<64xf32>) outs(%e : tensor<64xf32>) -> tensor<64xf32>
  %q = linalg.abs ins(%y : tensor<64xf32>) outs(%e : tensor<64xf32>) -> tensor<64xf32>
  return %p, %q : tensor<64xf32>, tensor<64xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %p = transform.structured.match ops{["linalg.negf"]} in %root : (!op) -> !op
    %q = transform.structured.match ops{["linalg.abs"]} in %root : (!op) -> !op
    %pt, %pl = transform.structured.tile_using_forall %p tile_sizes [16] : (!op) -> (!op, !op)
    %qt, %ql = transform.structured.tile_using_forall %q tile_sizes [16] : (!op) -> (!op, !op)
    %both = transform.loop.fuse_sibling %pl into %ql : (!op, !op) -> !op
    transform.yield
  }
}
