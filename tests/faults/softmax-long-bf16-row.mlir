// Equal inputs give 1/4096 everywhere.
// RUN: %python %S/Inputs/values.py %s
func.func @main(%x: tensor<2x4096xbf16>) -> (tensor<2x4096xbf16>) {
  %v1 = tensor.empty() : tensor<2x4096xbf16>
  %v2 = linalg.softmax dimension(1) ins(%x : tensor<2x4096xbf16>) outs(%v1 : tensor<2x4096xbf16>) -> tensor<2x4096xbf16>
  return %v2 : tensor<2x4096xbf16>
}
