// RUN: %python %S/Inputs/check_functions.py %s

// (silu(x * gate^T) . (x * up^T)) * down^T. The first two products share a kernel, and the hidden
// activations live in the workspace.
#id = affine_map<(m, n) -> (m, n)>
#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (n, k)>
#c = affine_map<(m, n, k) -> (m, n)>
// KERNELS: 2
func.func @mlp(%x: tensor<136x128xbf16>, %gate: tensor<320x128xbf16>, %up: tensor<320x128xbf16>, %down: tensor<128x320xbf16>) -> tensor<136x128xf32> {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %e0 = tensor.empty() : tensor<136x320xf32>
  %z0 = linalg.fill ins(%zero : f32) outs(%e0 : tensor<136x320xf32>) -> tensor<136x320xf32>
  %g = linalg.matmul indexing_maps = [#a, #b, #c] ins(%x, %gate : tensor<136x128xbf16>, tensor<320x128xbf16>)
      outs(%z0 : tensor<136x320xf32>) -> tensor<136x320xf32>
  %u = linalg.matmul indexing_maps = [#a, #b, #c] ins(%x, %up : tensor<136x128xbf16>, tensor<320x128xbf16>)
      outs(%z0 : tensor<136x320xf32>) -> tensor<136x320xf32>
  %e1 = tensor.empty() : tensor<136x320xbf16>
  %hidden = linalg.generic {indexing_maps = [#id, #id, #id], iterator_types = ["parallel", "parallel"]}
      ins(%g, %u : tensor<136x320xf32>, tensor<136x320xf32>) outs(%e1 : tensor<136x320xbf16>) {
  ^bb0(%gv: f32, %uv: f32, %o: bf16):
    %neg = arith.negf %gv : f32
    %exp = math.exp %neg : f32
    %den = arith.addf %exp, %one : f32
    %silu = arith.divf %gv, %den : f32
    %p = arith.mulf %silu, %uv : f32
    %t = arith.truncf %p : f32 to bf16
    linalg.yield %t : bf16
  } -> tensor<136x320xbf16>
  %e2 = tensor.empty() : tensor<136x128xf32>
  %z1 = linalg.fill ins(%zero : f32) outs(%e2 : tensor<136x128xf32>) -> tensor<136x128xf32>
  %y = linalg.matmul indexing_maps = [#a, #b, #c] ins(%hidden, %down : tensor<136x320xbf16>, tensor<128x320xbf16>)
      outs(%z1 : tensor<136x128xf32>) -> tensor<136x128xf32>
  return %y : tensor<136x128xf32>
}
