// The sum of each row of a × b.
func.func @sums(%a: tensor<4096x256xf16>, %b: tensor<256x128xf16>) -> tensor<4096xf32> {
  %zero = arith.constant 0.0 : f32
  %wide = tensor.splat %zero : tensor<4096x128xf32>
  %column = tensor.splat %zero : tensor<4096xf32>
  %ab = linalg.matmul ins(%a, %b : tensor<4096x256xf16>, tensor<256x128xf16>)
                      outs(%wide : tensor<4096x128xf32>) -> tensor<4096x128xf32>
  %sums = linalg.reduce { arith.addf } ins(%ab : tensor<4096x128xf32>)
                        outs(%column : tensor<4096xf32>) dimensions = [1]
  return %sums : tensor<4096xf32>
}
