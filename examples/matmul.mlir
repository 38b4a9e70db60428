// c = a * b in f16, summed in f32. With no schedule here, the target's default applies.
func.func @matmul(%a: tensor<256x320xf16>, %b: tensor<320x512xf16>) -> tensor<256x512xf16> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<256x512xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<256x512xf32>) -> tensor<256x512xf32>
  %sum = linalg.matmul ins(%a, %b : tensor<256x320xf16>, tensor<320x512xf16>)
                       outs(%init : tensor<256x512xf32>) -> tensor<256x512xf32>
  %out = tensor.empty() : tensor<256x512xf16>
  %c = linalg.generic {
      indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m, n)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%sum : tensor<256x512xf32>) outs(%out : tensor<256x512xf16>) {
  ^bb0(%x: f32, %unused: f16):
    %narrow = arith.truncf %x : f32 to f16
    linalg.yield %narrow : f16
  } -> tensor<256x512xf16>
  return %c : tensor<256x512xf16>
}
