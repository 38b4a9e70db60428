// RUN: %python %S/Inputs/check_functions.py %s

// gelu(x * w^T + bias) in the form that PyTorch front ends give: a separate transpose, an f32
// accumulator, a truncation, and the bias added after the truncation. One kernel.
#id = affine_map<(m, n) -> (m, n)>
#col = affine_map<(m, n) -> (n)>
// KERNELS: 1
func.func @linear(%x: tensor<200x136xbf16>, %w: tensor<328x136xbf16>, %bias: tensor<328xbf16>) -> tensor<200x328xbf16> {
  %zero = arith.constant 0.0 : f32
  %half = arith.constant 0.5 : f32
  %one = arith.constant 1.0 : f32
  %rsqrt2 = arith.constant 0.707106769 : f32
  %e0 = tensor.empty() : tensor<136x328xbf16>
  %wt = linalg.transpose ins(%w : tensor<328x136xbf16>) outs(%e0 : tensor<136x328xbf16>) permutation = [1, 0]
  %e1 = tensor.empty() : tensor<200x328xf32>
  %init = linalg.fill ins(%zero : f32) outs(%e1 : tensor<200x328xf32>) -> tensor<200x328xf32>
  %acc = linalg.matmul ins(%x, %wt : tensor<200x136xbf16>, tensor<136x328xbf16>)
                       outs(%init : tensor<200x328xf32>) -> tensor<200x328xf32>
  %e2 = tensor.empty() : tensor<200x328xbf16>
  %narrow = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel"]}
      ins(%acc : tensor<200x328xf32>) outs(%e2 : tensor<200x328xbf16>) {
  ^bb0(%v: f32, %o: bf16):
    %t = arith.truncf %v : f32 to bf16
    linalg.yield %t : bf16
  } -> tensor<200x328xbf16>
  %biased = linalg.generic {indexing_maps = [#id, #col, #id], iterator_types = ["parallel", "parallel"]}
      ins(%narrow, %bias : tensor<200x328xbf16>, tensor<328xbf16>) outs(%e2 : tensor<200x328xbf16>) {
  ^bb0(%v: bf16, %b: bf16, %o: bf16):
    %s = arith.addf %v, %b : bf16
    linalg.yield %s : bf16
  } -> tensor<200x328xbf16>
  %y = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel"]}
      ins(%biased : tensor<200x328xbf16>) outs(%e2 : tensor<200x328xbf16>) {
  ^bb0(%v: bf16, %o: bf16):
    %f = arith.extf %v : bf16 to f32
    %scaled = arith.mulf %f, %rsqrt2 : f32
    %erf = math.erf %scaled : f32
    %sum = arith.addf %erf, %one : f32
    %cdf = arith.mulf %sum, %half : f32
    %g = arith.mulf %f, %cdf : f32
    %t = arith.truncf %g : f32 to bf16
    linalg.yield %t : bf16
  } -> tensor<200x328xbf16>
  return %y : tensor<200x328xbf16>
}
