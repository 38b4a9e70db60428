// 0 ** -2 is +inf.
// RUN: %python %S/Inputs/values.py %s
func.func @f(%a0: tensor<4xf32>) -> (tensor<4xf32>) {
  %v1 = tensor.empty() : tensor<4xf32>
  %v2 = linalg.generic {indexing_maps = [affine_map<(m) -> (m)>, affine_map<(m) -> (m)>], iterator_types = ["parallel"]}
      ins(%a0 : tensor<4xf32>) outs(%v1 : tensor<4xf32>) {
  ^bb0(%x0: f32, %o: f32):
    %c = arith.constant -2 : i32
    %r = math.fpowi %x0, %c : f32, i32
    linalg.yield %r : f32
  } -> tensor<4xf32>
  return %v2 : tensor<4xf32>
}
