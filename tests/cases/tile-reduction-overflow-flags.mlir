// EXPECT: ok: the partial sums carry no nsw flag, since reordering can overflow where the original order does not
// RUN: heddle apply %s 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: heddle check %s | FileCheck %s --check-prefix=SAME
// CHECK-NOT: nsw
// CHECK: scf.for
// CHECK-NOT: nsw
// SAME: after transform.structured.tile_reduction_using_for: all 4 elements are exact
func.func @total(%in0: tensor<4x16xi16>, %out: tensor<4xi16>) -> tensor<4xi16> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%in0 : tensor<4x16xi16>) outs(%out : tensor<4xi16>) {
  ^bb0(%v0: i16, %acc: i16):
    %m = arith.addi %acc, %v0 overflow<nsw> : i16
    linalg.yield %m : i16
  } -> tensor<4xi16>
  return %r : tensor<4xi16>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.generic"]} in %root : (!transform.any_op) -> !transform.any_op
    %f, %s, %c, %l = transform.structured.tile_reduction_using_for %op by tile_sizes = [0, 2] : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}
