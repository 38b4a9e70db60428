func.func @f(%a: tensor<8x16xf16>, %v: tensor<16xf16>, %y: tensor<8xf32>, %d: tensor<8x8xf64>,
             %long: tensor<8x257xf32>, %short: tensor<8x256xf32>)
    -> (tensor<8xf32>, tensor<8x8xf64>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) {
  // CHECK: :[[@LINE+1]]:8: warning: this product is left to scalar loops: an input is a vector
  %0 = linalg.matvec ins(%a, %v : tensor<8x16xf16>, tensor<16xf16>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  // CHECK: :[[@LINE+1]]:8: warning: {{.*}}: no matrix instruction of gfx1100 sums 'f64' by 'f64' in 'f64'
  %1 = linalg.matmul ins(%d, %d : tensor<8x8xf64>, tensor<8x8xf64>) outs(%d : tensor<8x8xf64>) -> tensor<8x8xf64>
  // CHECK: :[[@LINE+1]]:8: warning: this reduction is left to scalar loops: {{.*}}order
  %2 = linalg.reduce { arith.subf } ins(%long : tensor<8x257xf32>) outs(%y : tensor<8xf32>) dimensions = [1]
  %3 = linalg.reduce { arith.subf } ins(%short : tensor<8x256xf32>) outs(%y : tensor<8xf32>) dimensions = [1]
  %4 = linalg.reduce { arith.addf } ins(%long : tensor<8x257xf32>) outs(%y : tensor<8xf32>) dimensions = [1]
  return %0, %1, %2, %3, %4 : tensor<8xf32>, tensor<8x8xf64>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>
}
