func.func @matmul(%a: tensor<48x24xf32>, %b: tensor<24x80xf32>, %c: tensor<48x80xf32>) -> tensor<48x80xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<48x24xf32>, tensor<24x80xf32>)
                     outs(%c : tensor<48x80xf32>) -> tensor<48x80xf32>
  return %r : tensor<48x80xf32>
}
