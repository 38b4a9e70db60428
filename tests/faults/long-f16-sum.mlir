// A serial sum of 0.001 in f16 would stall at 4.
// RUN: %python %S/Inputs/values.py %s
func.func @main(%x: tensor<2x4096xf16>) -> (tensor<2xf16>) {
  %v1 = arith.constant 0.0 : f16
  %v2 = tensor.empty() : tensor<2xf16>
  %v3 = linalg.fill ins(%v1 : f16) outs(%v2 : tensor<2xf16>) -> tensor<2xf16>
  %v4 = linalg.generic {
      indexing_maps = [affine_map<(m, k) -> (m,k)>, affine_map<(m, k) -> (m)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<2x4096xf16>) outs(%v3 : tensor<2xf16>) {
  ^bb0(%x0: f16, %o0: f16):
    %s = arith.addf %x0, %o0 : f16
    linalg.yield %s : f16
  } -> (tensor<2xf16>)
  return %v4 : tensor<2xf16>
}
