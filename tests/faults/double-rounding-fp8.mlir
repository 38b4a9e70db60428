// 1.0625 + 1e-12 rounds to 1.125.
// RUN: %python %S/Inputs/values.py %s
func.func @f(%a0: tensor<1xf64>) -> (tensor<1xf8E4M3FN>) {
  %v1 = tensor.empty() : tensor<1xf8E4M3FN>
  %v2 = linalg.generic {indexing_maps = [affine_map<(m) -> (m)>, affine_map<(m) -> (m)>], iterator_types = ["parallel"]}
      ins(%a0 : tensor<1xf64>) outs(%v1 : tensor<1xf8E4M3FN>) {
  ^bb0(%x0: f64, %o: f8E4M3FN):
    %r = arith.truncf %x0 : f64 to f8E4M3FN
    linalg.yield %r : f8E4M3FN
  } -> tensor<1xf8E4M3FN>
  return %v2 : tensor<1xf8E4M3FN>
}
