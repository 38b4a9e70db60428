// The one f16 form that upstream rewrites is taken, though its sum is widened first.
// RUN: heddle apply %s | FileCheck %s
// CHECK: nvgpu.mma.sync{{.*}} -> vector<2x2xf32>
!op = !transform.any_op
func.func @f(%a: memref<16x16xf16>, %b: memref<16x8xf16>, %c: memref<16x8xf16>) {
  linalg.matmul ins(%a, %b : memref<16x16xf16>, memref<16x8xf16>) outs(%c : memref<16x8xf16>)
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    transform.nvgpu.rewrite_matmul_as_mma_sync %mm : (!op) -> ()
    transform.yield
  }
}
