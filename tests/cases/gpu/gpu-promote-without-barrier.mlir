// EXPECT: error: the copy into shared memory is not distributed, and no barrier stands between it and its readers
// RUN: not heddle check %s --target sm_80 2>&1 | FileCheck %s
!op = !transform.any_op
#wg = #gpu.address_space<workgroup>
module attributes {transform.with_named_sequence, gpu.container_module} {
func.func @f(%A: memref<64x64xf32>, %B: memref<64x64xf32>, %C: memref<64x64xf32>) {
  linalg.matmul ins(%A, %B : memref<64x64xf32>, memref<64x64xf32>) outs(%C : memref<64x64xf32>)
  return
}
transform.named_sequence @__transform_main(%r: !op {transform.readonly}) {
  %m = transform.structured.match ops{["linalg.matmul"]} in %r : (!op) -> !op
  %b, %g = transform.structured.tile_using_forall %m tile_sizes [32,8] (mapping=[#gpu.block<y>,#gpu.block<x>]) : (!op) -> (!op, !op)
  %p = transform.structured.promote %b {operands_to_promote=[0], memory_space=#wg} : (!op) -> !op
  %t, %ft = transform.structured.tile_using_forall %p num_threads [8,8] (mapping=[#gpu.thread<linear_dim_1>,#gpu.thread<linear_dim_0>]) : (!op) -> (!op, !op)
  %f = transform.structured.match ops{["func.func"]} in %r : (!op) -> !op
  %l = transform.gpu.map_forall_to_blocks %f generate_gpu_launch : (!op) -> !op
  // CHECK: .mlir:[[@LINE+1]]:{{[0-9]+}}: error: the copy into shared memory is not distributed, and no barrier stands between it and its readers
  %l2 = transform.gpu.map_nested_forall_to_threads %l block_dims = [64,1,1] : (!op) -> !op

  transform.yield
}
}
