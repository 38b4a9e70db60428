// An exact fmod, which NVPTX's own expansion is not.
// RUN: %python %S/Inputs/values.py %s
// RUN: heddle compile %s --target sm_90a --emit=llvm | not grep frem
func.func @f(%a0: tensor<4xf32>, %a1: tensor<4xf32>) -> (tensor<4xf32>) {
  %v1 = tensor.empty() : tensor<4xf32>
  %v2 = linalg.generic {indexing_maps = [affine_map<(m) -> (m)>, affine_map<(m) -> (m)>, affine_map<(m) -> (m)>], iterator_types = ["parallel"]}
      ins(%a0, %a1 : tensor<4xf32>, tensor<4xf32>) outs(%v1 : tensor<4xf32>) {
  ^bb0(%x0: f32, %x1: f32, %o: f32):
    %r = arith.remf %x0, %x1 : f32
    linalg.yield %r : f32
  } -> tensor<4xf32>
  return %v2 : tensor<4xf32>
}
