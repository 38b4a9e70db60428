// Rounds toward zero.
// RUN: %python %S/Inputs/values.py %s
func.func @f(%a0: tensor<4xf32>) -> (tensor<4xbf16>) {
  %v1 = tensor.empty() : tensor<4xbf16>
  %v2 = linalg.generic {indexing_maps = [affine_map<(m) -> (m)>, affine_map<(m) -> (m)>], iterator_types = ["parallel"]}
      ins(%a0 : tensor<4xf32>) outs(%v1 : tensor<4xbf16>) {
  ^bb0(%x0: f32, %o: bf16):
    %r = arith.truncf %x0 toward_zero : f32 to bf16
    linalg.yield %r : bf16
  } -> tensor<4xbf16>
  return %v2 : tensor<4xbf16>
}
