// EXPECT: error: the promoted tiles need 524288 bytes of shared memory, over the target limit
// RUN: not heddle check %s --target sm_80 2>&1 | FileCheck %s
func.func @project(%x: tensor<512x256xf32>, %w: tensor<256x512xf32>, %y: tensor<512x512xf32>) -> tensor<512x512xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<512x256xf32>, tensor<256x512xf32>)
                     outs(%y : tensor<512x512xf32>) -> tensor<512x512xf32>
  return %r : tensor<512x512xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.consumed}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %bt, %blocks = transform.structured.tile_using_forall %mm tile_sizes [256, 256] (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %buf = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root {bufferize_function_boundaries = true} : (!transform.any_op) -> !transform.any_op
    %fn = transform.structured.match ops{["func.func"]} in %buf : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %fn {
      transform.apply_patterns.canonicalization
    } {apply_cse} : !transform.any_op
    transform.apply_patterns to %fn {
      transform.apply_patterns.canonicalization
    } {apply_cse} : !transform.any_op
    %m2 = transform.structured.match ops{["linalg.matmul"]} in %buf : (!transform.any_op) -> !transform.any_op
    %p = transform.structured.promote %m2 {operands_to_promote = [0, 1], mapping = [#gpu.memory_space<workgroup>]} : (!transform.any_op) -> !transform.any_op
    // CHECK: .mlir:[[@LINE+1]]:{{[0-9]+}}: error: the promoted tiles need 524288 bytes of shared memory, but sm_80 has 166912
    %launch = transform.gpu.map_forall_to_blocks %fn generate_gpu_launch : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
