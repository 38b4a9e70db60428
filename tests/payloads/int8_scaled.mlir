// RUN: %python %S/Inputs/check_functions.py %s

// An i8 product accumulated in i32, then scaled per row and per column. One kernel.
#id = affine_map<(m, n) -> (m, n)>
// KERNELS: 1
func.func @scaled(%x: tensor<136x192xi8>, %w: tensor<264x192xi8>, %row: tensor<136xf32>, %col: tensor<264xf32>) -> tensor<136x264xf16> {
  %zero = arith.constant 0 : i32
  %e0 = tensor.empty() : tensor<136x264xi32>
  %init = linalg.fill ins(%zero : i32) outs(%e0 : tensor<136x264xi32>) -> tensor<136x264xi32>
  %acc = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                                        affine_map<(m, n, k) -> (m, n)>]
      ins(%x, %w : tensor<136x192xi8>, tensor<264x192xi8>) outs(%init : tensor<136x264xi32>) -> tensor<136x264xi32>
  %e1 = tensor.empty() : tensor<136x264xf16>
  %y = linalg.generic {indexing_maps = [#id, affine_map<(m, n) -> (m)>, affine_map<(m, n) -> (n)>, #id],
                       iterator_types = ["parallel", "parallel"]}
      ins(%acc, %row, %col : tensor<136x264xi32>, tensor<136xf32>, tensor<264xf32>) outs(%e1 : tensor<136x264xf16>) {
  ^bb0(%v: i32, %r: f32, %c: f32, %o: f16):
    %f = arith.sitofp %v : i32 to f32
    %s = arith.mulf %r, %c : f32
    %p = arith.mulf %f, %s : f32
    %t = arith.truncf %p : f32 to f16
    linalg.yield %t : f16
  } -> tensor<136x264xf16>
  return %y : tensor<136x264xf16>
}
