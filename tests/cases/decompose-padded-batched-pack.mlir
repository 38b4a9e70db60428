// EXPECT: ok: the pack is decomposed or left alone, with the same result
// RUN: heddle apply %s 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: heddle check %s | FileCheck %s --check-prefix=SAME
// CHECK-NOT: linalg.pack
// CHECK: tensor.pad
// CHECK-NOT: linalg.pack
// SAME: after transform.apply_patterns: all 192 elements are exact
func.func @block(%src: tensor<3x5x7xf32>, %dst: tensor<3x1x1x8x8xf32>) -> tensor<3x1x1x8x8xf32> {
  %zero = arith.constant 0.0 : f32
  %r = linalg.pack %src padding_value(%zero : f32) inner_dims_pos = [1, 2] inner_tiles = [8, 8]
         into %dst : tensor<3x5x7xf32> -> tensor<3x1x1x8x8xf32>
  return %r : tensor<3x1x1x8x8xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %fn = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %fn {
      transform.apply_patterns.linalg.decompose_pack_unpack
    } : !transform.any_op
    transform.yield
  }
}
