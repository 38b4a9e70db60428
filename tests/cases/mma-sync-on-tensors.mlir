// EXPECT: error: rewrite_matmul_as_mma_sync needs buffer operands; bufferize first
// RUN: not heddle apply %s 2>&1 | FileCheck %s
func.func @project(%x: tensor<16x16xf16>, %w: tensor<16x8xf16>, %y: tensor<16x8xf16>) -> tensor<16x8xf16> {
  %r = linalg.matmul ins(%x, %w : tensor<16x16xf16>, tensor<16x8xf16>)
                     outs(%y : tensor<16x8xf16>) -> tensor<16x8xf16>
  return %r : tensor<16x8xf16>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: rewrite_matmul_as_mma_sync needs buffer operands, but this linalg.matmul is on tensors
    transform.nvgpu.rewrite_matmul_as_mma_sync %mm : (!transform.any_op) -> ()
    transform.yield
  }
}
