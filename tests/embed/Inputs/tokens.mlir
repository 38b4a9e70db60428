func.func @tokens(%a: tensor<?x512xf16>, %b: tensor<512x1024xf16>) -> tensor<?x1024xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %m = tensor.dim %a, %c0 : tensor<?x512xf16>
  %empty = tensor.empty(%m) : tensor<?x1024xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x1024xf32>) -> tensor<?x1024xf32>
  %product = linalg.matmul ins(%a, %b : tensor<?x512xf16>, tensor<512x1024xf16>)
                           outs(%init : tensor<?x1024xf32>) -> tensor<?x1024xf32>
  return %product : tensor<?x1024xf32>
}
