// (a × b) × c, of which only the second product is stored.
func.func @chain(%a: tensor<4096x256xf16>, %b: tensor<256x128xf16>, %c: tensor<128x64xf16>)
    -> tensor<4096x64xf16> {
  %zero = arith.constant 0.0 : f16
  %wide = tensor.splat %zero : tensor<4096x128xf16>
  %narrow = tensor.splat %zero : tensor<4096x64xf16>
  %ab = linalg.matmul ins(%a, %b : tensor<4096x256xf16>, tensor<256x128xf16>)
                      outs(%wide : tensor<4096x128xf16>) -> tensor<4096x128xf16>
  %abc = linalg.matmul ins(%ab, %c : tensor<4096x128xf16>, tensor<128x64xf16>)
                       outs(%narrow : tensor<4096x64xf16>) -> tensor<4096x64xf16>
  return %abc : tensor<4096x64xf16>
}
