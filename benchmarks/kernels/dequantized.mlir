// The second input is computed on its way to shared memory.
#id = affine_map<(k, n) -> (k, n)>
func.func @dequantized(%a: tensor<136x200xf16>, %codes: tensor<200x264xi8>, %scales: tensor<264xf16>) -> tensor<136x264xf32> {
  %blank = tensor.empty() : tensor<200x264xf16>
  %b = linalg.generic {indexing_maps = [#id, affine_map<(k, n) -> (n)>, #id], iterator_types = ["parallel", "parallel"]}
      ins(%codes, %scales : tensor<200x264xi8>, tensor<264xf16>) outs(%blank : tensor<200x264xf16>) {
  ^bb0(%code: i8, %scale: f16, %unused: f16):
    %float = arith.sitofp %code : i8 to f16
    %scaled = arith.mulf %float, %scale : f16
    linalg.yield %scaled : f16
  } -> tensor<200x264xf16>
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<136x264xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<136x264xf32>) -> tensor<136x264xf32>
  %c = linalg.matmul ins(%a, %b : tensor<136x200xf16>, tensor<200x264xf16>) outs(%init : tensor<136x264xf32>) -> tensor<136x264xf32>
  return %c : tensor<136x264xf32>
}
