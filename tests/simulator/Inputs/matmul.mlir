// More tiles than the simulator has multiprocessors, and more steps along K than a ring has slots.
func.func @matmul(%a: tensor<384x392xf16>, %b: tensor<392x512xf16>) -> tensor<384x512xf16> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<384x512xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<384x512xf32>) -> tensor<384x512xf32>
  %sum = linalg.matmul ins(%a, %b : tensor<384x392xf16>, tensor<392x512xf16>)
                       outs(%init : tensor<384x512xf32>) -> tensor<384x512xf32>
  %out = tensor.empty() : tensor<384x512xf16>
  %c = linalg.generic {
      indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m, n)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%sum : tensor<384x512xf32>) outs(%out : tensor<384x512xf16>) {
  ^bb0(%x: f32, %unused: f16):
    %narrow = arith.truncf %x : f32 to f16
    linalg.yield %narrow : f16
  } -> tensor<384x512xf16>
  return %c : tensor<384x512xf16>
}
