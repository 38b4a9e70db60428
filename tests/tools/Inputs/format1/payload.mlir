func.func @product(%a: tensor<70x96xf16>, %b: tensor<96x136xf16>, %c: tensor<70x136xf32>)
    -> tensor<70x136xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<70x96xf16>, tensor<96x136xf16>)
                     outs(%c : tensor<70x136xf32>) -> tensor<70x136xf32>
  return %d : tensor<70x136xf32>
}
