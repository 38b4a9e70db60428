// RUN: %python %S/Inputs/check_functions.py %s

// c + a * a^T: one value is both inputs, and it arrives through a tensor.cast.
// Promoting operand 0 must leave operand 1 alone. Specializing this op back from a linalg.generic
// with MLIR 22.1.8 silently loses the transpose.
// KERNELS: 1
func.func @gram(%a: tensor<96x96xf16>, %c: tensor<96x96xf32>) -> tensor<96x96xf32> {
  %d = tensor.cast %a : tensor<96x96xf16> to tensor<?x96xf16>
  %r = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                                      affine_map<(m, n, k) -> (m, n)>]
      ins(%d, %d : tensor<?x96xf16>, tensor<?x96xf16>) outs(%c : tensor<96x96xf32>) -> tensor<96x96xf32>
  return %r : tensor<96x96xf32>
}
