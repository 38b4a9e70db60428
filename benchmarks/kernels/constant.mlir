// The launcher uploads the second input from the bundle.
func.func @constant(%a: tensor<100x2xf32>, %c: tensor<100x4xf32>) -> tensor<100x4xf32> {
  %b = arith.constant dense<[[1.0, -2.0, 3.0, 0.5], [-4.0, 5.0, 0.25, 6.0]]> : tensor<2x4xf32>
  %d = linalg.matmul ins(%a, %b : tensor<100x2xf32>, tensor<2x4xf32>) outs(%c : tensor<100x4xf32>) -> tensor<100x4xf32>
  return %d : tensor<100x4xf32>
}
