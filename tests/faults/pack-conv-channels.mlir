// Only the channels are packed, and each is a loop of its own in every map.
// RUN: heddle check %s | FileCheck %s
// CHECK: after transform.structured.pack: all 64 elements are exact
!op = !transform.any_op
func.func @f(%x: tensor<1x10x8xf32>, %w: tensor<3x8x8xf32>, %o: tensor<1x8x8xf32>) -> tensor<1x8x8xf32> {
  %r = linalg.conv_1d_nwc_wcf {dilations = dense<1> : tensor<1xi64>, strides = dense<1> : tensor<1xi64>}
      ins(%x, %w : tensor<1x10x8xf32>, tensor<3x8x8xf32>) outs(%o : tensor<1x8x8xf32>) -> tensor<1x8x8xf32>
  return %r : tensor<1x8x8xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %c = transform.structured.match ops{["linalg.conv_1d_nwc_wcf"]} in %root : (!op) -> !op
    %p = transform.structured.pack %c packed_sizes = [0, 0, 4, 0, 4] : (!op) -> !op
    transform.yield
  }
}
