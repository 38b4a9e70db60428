// RUN: %python %S/Inputs/check_functions.py %s

// q * k^T per head in the form that StableHLO front ends give: a linalg.generic with two batch
// dimensions and an accumulator of the result's type.
// KERNELS: 1
func.func @scores(%q: tensor<2x3x72x64xf16>, %k: tensor<2x3x136x64xf16>) -> tensor<2x3x72x136xf16> {
  %zero = arith.constant 0.0 : f16
  %empty = tensor.empty() : tensor<2x3x72x136xf16>
  %init = linalg.fill ins(%zero : f16) outs(%empty : tensor<2x3x72x136xf16>) -> tensor<2x3x72x136xf16>
  %s = linalg.generic {
      indexing_maps = [affine_map<(b, h, m, n, k) -> (b, h, m, k)>,
                       affine_map<(b, h, m, n, k) -> (b, h, n, k)>,
                       affine_map<(b, h, m, n, k) -> (b, h, m, n)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]}
      ins(%q, %k : tensor<2x3x72x64xf16>, tensor<2x3x136x64xf16>) outs(%init : tensor<2x3x72x136xf16>) {
  ^bb0(%x: f16, %y: f16, %acc: f16):
    %p = arith.mulf %x, %y : f16
    %r = arith.addf %acc, %p : f16
    linalg.yield %r : f16
  } -> tensor<2x3x72x136xf16>
  return %s : tensor<2x3x72x136xf16>
}
