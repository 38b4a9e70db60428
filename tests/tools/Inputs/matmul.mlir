func.func @matmul(%a: tensor<72x40xf16>, %b: tensor<40x88xf16>, %c: tensor<72x88xf32>) -> tensor<72x88xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<72x40xf16>, tensor<40x88xf16>)
                     outs(%c : tensor<72x88xf32>) -> tensor<72x88xf32>
  return %r : tensor<72x88xf32>
}
