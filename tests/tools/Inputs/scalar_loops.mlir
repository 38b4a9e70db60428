func.func @f(%a: tensor<8x16xf16>, %v: tensor<16xf16>, %y: tensor<8xf32>, %d: tensor<8x8xf64>,
             %image: tensor<10x10xf32>, %filter: tensor<3x3xf32>, %c: tensor<8x8xf32>, %cube: tensor<8x8x8xf32>,
             %long: tensor<8x257xf32>, %short: tensor<8x256xf32>)
    -> (tensor<8xf32>, tensor<8x8xf64>, tensor<8x8xf32>, tensor<8x8xf32>, tensor<8xf32>, tensor<8xf32>) {
  // CHECK: :[[@LINE+1]]:8: warning: this product is left to scalar loops: an input is a vector
  %0 = linalg.matvec ins(%a, %v : tensor<8x16xf16>, tensor<16xf16>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  // CHECK: :[[@LINE+1]]:8: warning: {{.*}}: no matrix instruction of gfx1100 sums 'f64' by 'f64' in 'f64'
  %1 = linalg.matmul ins(%d, %d : tensor<8x8xf64>, tensor<8x8xf64>) outs(%d : tensor<8x8xf64>) -> tensor<8x8xf64>
  // CHECK: :[[@LINE+1]]:8: warning: this convolution is left to scalar loops
  %2 = linalg.conv_2d ins(%image, %filter : tensor<10x10xf32>, tensor<3x3xf32>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
  // CHECK: :[[@LINE+1]]:8: warning: this product {{.*}} does not sum over exactly one dimension
  %3 = linalg.batch_reduce_matmul ins(%cube, %cube : tensor<8x8x8xf32>, tensor<8x8x8xf32>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
  // CHECK: :[[@LINE+1]]:8: warning: this reduction is left to scalar loops: {{.*}} 257 turns
  %4 = linalg.reduce { arith.addf } ins(%long : tensor<8x257xf32>) outs(%y : tensor<8xf32>) dimensions = [1]
  %5 = linalg.reduce { arith.addf } ins(%short : tensor<8x256xf32>) outs(%y : tensor<8xf32>) dimensions = [1]
  return %0, %1, %2, %3, %4, %5
      : tensor<8xf32>, tensor<8x8xf64>, tensor<8x8xf32>, tensor<8x8xf32>, tensor<8xf32>, tensor<8xf32>
}
