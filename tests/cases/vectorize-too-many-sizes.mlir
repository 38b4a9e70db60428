// EXPECT: error: 4 vector sizes given for a linalg.matmul with 3 loops
// RUN: not heddle apply %s 2>&1 | FileCheck %s
func.func @project(%x: tensor<8x2xf32>, %w: tensor<2x4xf32>, %y: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<8x2xf32>, tensor<2x4xf32>)
                     outs(%y : tensor<8x4xf32>) -> tensor<8x4xf32>
  return %r : tensor<8x4xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: 4 vector sizes given for a linalg.matmul with 3 loops
    transform.structured.vectorize %mm vector_sizes [8, 4, 2, 2] : !transform.any_op
    transform.yield
  }
}
