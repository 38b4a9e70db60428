// EXPECT: error: grid y of 70000 exceeds the 65535 limit
// RUN: not heddle check %s --target sm_80 2>&1 | FileCheck %s
func.func @project(%x: tensor<1120000x8xf32>, %w: tensor<8x16xf32>, %y: tensor<1120000x16xf32>) -> tensor<1120000x16xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<1120000x8xf32>, tensor<8x16xf32>)
                     outs(%y : tensor<1120000x16xf32>) -> tensor<1120000x16xf32>
  return %r : tensor<1120000x16xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.consumed}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %bt, %blocks = transform.structured.tile_using_forall %mm tile_sizes [16, 16] (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %tt, %threads = transform.structured.tile_using_forall %bt num_threads [4, 8] (mapping = [#gpu.thread<y>, #gpu.thread<x>]) : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %buf = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root {bufferize_function_boundaries = true} : (!transform.any_op) -> !transform.any_op
    %fn = transform.structured.match ops{["func.func"]} in %buf : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %fn {
      transform.apply_patterns.canonicalization
    } {apply_cse} : !transform.any_op
    transform.apply_patterns to %fn {
      transform.apply_patterns.canonicalization
    } {apply_cse} : !transform.any_op
    // CHECK: .mlir:[[@LINE+1]]:{{[0-9]+}}: error: grid y of 70000 exceeds the 65535 limit
    %launch = transform.gpu.map_forall_to_blocks %fn generate_gpu_launch : (!transform.any_op) -> !transform.any_op
    %mapped = transform.gpu.map_nested_forall_to_threads %launch block_dims = [8, 4, 1] : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
