// A convolution of f16 ones is summed in f32.
// RUN: %python %S/Inputs/values.py %s
func.func @f(%a0: tensor<1x3x3x512xf16>, %a1: tensor<3x3x512x4xf16>) -> (tensor<1x1x1x4xf16>) {
  %v1 = arith.constant 0.0 : f16
  %v2 = tensor.empty() : tensor<1x1x1x4xf16>
  %v3 = linalg.fill ins(%v1 : f16) outs(%v2 : tensor<1x1x1x4xf16>) -> tensor<1x1x1x4xf16>
  %v4 = linalg.conv_2d_nhwc_hwcf  ins(%a0, %a1 : tensor<1x3x3x512xf16>, tensor<3x3x512x4xf16>) outs(%v3 : tensor<1x1x1x4xf16>) -> tensor<1x1x1x4xf16>
  return %v4 : tensor<1x1x1x4xf16>
}
