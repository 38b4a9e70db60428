// The number of rows chooses a variant. Rows of 200 bytes are not aligned, so most need a workspace.
func.func @rows(%a: tensor<?x100xf16>, %b: tensor<100x136xf16>) -> tensor<?x136xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %m = tensor.dim %a, %c0 : tensor<?x100xf16>
  %empty = tensor.empty(%m) : tensor<?x136xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x136xf32>) -> tensor<?x136xf32>
  %c = linalg.matmul ins(%a, %b : tensor<?x100xf16>, tensor<100x136xf16>) outs(%init : tensor<?x136xf32>) -> tensor<?x136xf32>
  return %c : tensor<?x136xf32>
}
