// Threads read what others write, with no barrier between.
// RUN: not heddle compile %s --target sm_80 -o %t 2>&1 | FileCheck %s
// RUN: not ls %t
// CHECK: error: the kernel fails in the simulator: {{.*}}race
func.func @f(%a: tensor<32x8xf32>, %b: tensor<8x8xf32>) -> tensor<32x8xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<32x8xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<32x8xf32>) -> tensor<32x8xf32>
  %r = linalg.matmul ins(%a, %b : tensor<32x8xf32>, tensor<8x8xf32>) outs(%init : tensor<32x8xf32>) -> tensor<32x8xf32>
  return %r : tensor<32x8xf32>
}

!op = !transform.any_op
transform.named_sequence @__transform_main(%root: !op {transform.consumed}) {
  %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
  %whole = transform.structured.match ops{["linalg.fill"]} in %root : (!op) -> !op
  %block, %grid = transform.structured.tile_using_forall %mm tile_sizes [16] (mapping = [#gpu.block<x>]) : (!op) -> (!op, !op)
  %fill, %fused = transform.structured.fuse_into_containing_op %whole into %grid : (!op, !op) -> (!op, !op)
  %row, %rows = transform.structured.tile_using_forall %fill num_threads [8] (mapping = [#gpu.thread<x>]) : (!op) -> (!op, !op)
  %column, %columns = transform.structured.tile_using_forall %block num_threads [0, 8] (mapping = [#gpu.thread<x>]) : (!op) -> (!op, !op)
  %module = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root {bufferize_function_boundaries = true} : (!op) -> !op
  %f = transform.structured.match ops{["func.func"]} in %module : (!op) -> !op
  %launch = transform.gpu.map_forall_to_blocks %f generate_gpu_launch : (!op) -> !op
  %mapped = transform.gpu.map_nested_forall_to_threads %launch block_dims = [8, 1, 1] sync_after_distribute = false : (!op) -> !op
  transform.yield
}
