// EXPECT: ok: same result as the 2-iteration loop (or an error naming the trip count and stage count)
// RUN: not heddle apply %s 2>&1 | FileCheck %s
func.func @project(%x: tensor<4x8xf32>, %w: tensor<8x4xf32>, %y: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<4x8xf32>, tensor<8x4xf32>)
                     outs(%y : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.consumed}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %t, %k = transform.structured.tile_using_for %mm tile_sizes [0, 0, 4] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.structured.vectorize %t : !transform.any_op
    %buf = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root {bufferize_function_boundaries = true} : (!transform.any_op) -> !transform.any_op
    %fn = transform.structured.match ops{["func.func"]} in %buf : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %fn {
      transform.apply_patterns.canonicalization
    } {apply_cse} : !transform.any_op
    transform.apply_patterns to %fn {
      transform.apply_patterns.canonicalization
    } {apply_cse} : !transform.any_op
    %k2 = transform.structured.match ops{["scf.for"]} in %buf : (!transform.any_op) -> !transform.any_op
    %kf = transform.cast %k2 : !transform.any_op to !transform.op<"scf.for">
    // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: this loop has 2 iterations, too few for 9 stages
    %p = transform.loop.pipeline %kf {iteration_interval = 1 : i64, read_latency = 5 : i64} : (!transform.op<"scf.for">) -> !transform.any_op
    transform.yield
  }
}
