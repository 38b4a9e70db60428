// EXPECT: ok: result is y + x*w; no whole-tile memref.copy is left for every thread to run inside the K loop
// RUN: heddle check %s --target sm_80 | FileCheck %s
// CHECK: the sm_80 kernel, simulated on 4 multiprocessors: all {{[0-9]+}} elements are exact
func.func @project(%x: tensor<16x24xf32>, %w: tensor<24x32xf32>, %y: tensor<16x32xf32>) -> tensor<16x32xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<16x24xf32>, tensor<24x32xf32>)
                     outs(%y : tensor<16x32xf32>) -> tensor<16x32xf32>
  return %r : tensor<16x32xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.consumed}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %bt, %blocks = transform.structured.tile_using_forall %mm tile_sizes [16, 16] (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %kt, %k = transform.structured.tile_using_for %bt tile_sizes [0, 0, 8] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %tt, %threads = transform.structured.tile_using_forall %kt num_threads [4, 8] (mapping = [#gpu.thread<y>, #gpu.thread<x>]) : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %buf = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root {bufferize_function_boundaries = true} : (!transform.any_op) -> !transform.any_op
    %fn = transform.structured.match ops{["func.func"]} in %buf : (!transform.any_op) -> !transform.any_op
    %launch = transform.gpu.map_forall_to_blocks %fn generate_gpu_launch : (!transform.any_op) -> !transform.any_op
    %mapped = transform.gpu.map_nested_forall_to_threads %launch block_dims = [8, 4, 1] : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
