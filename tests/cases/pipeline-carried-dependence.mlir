// EXPECT: error: each iteration reads the row the previous one wrote, so the read cannot move to an earlier stage
// RUN: not heddle apply %s 2>&1 | FileCheck %s
func.func @running_sum(%data: tensor<10x4xf32>) -> tensor<10x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 9 : index
  %pad = arith.constant 0.0 : f32
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %data) -> tensor<10x4xf32> {
    %next = arith.addi %i, %c1 : index
    %a = vector.transfer_read %t[%i, %c0], %pad : tensor<10x4xf32>, vector<4xf32>
    %b = vector.transfer_read %t[%next, %c0], %pad : tensor<10x4xf32>, vector<4xf32>
    %s = arith.addf %a, %b : vector<4xf32>
    %u = vector.transfer_write %s, %t[%next, %c0] : vector<4xf32>, tensor<10x4xf32>
    scf.yield %u : tensor<10x4xf32>
  }
  return %r : tensor<10x4xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.consumed}) {
    %buf = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root {bufferize_function_boundaries = true} : (!transform.any_op) -> !transform.any_op
    %fn = transform.structured.match ops{["func.func"]} in %buf : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %fn {
      transform.apply_patterns.canonicalization
    } {apply_cse} : !transform.any_op
    transform.apply_patterns to %fn {
      transform.apply_patterns.canonicalization
    } {apply_cse} : !transform.any_op
    %k = transform.structured.match ops{["scf.for"]} in %buf : (!transform.any_op) -> !transform.any_op
    %kf = transform.cast %k : !transform.any_op to !transform.op<"scf.for">
    // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: each iteration may read what the previous one wrote, so that access cannot move to an earlier stage
    %p = transform.loop.pipeline %kf {iteration_interval = 1 : i64, read_latency = 2 : i64} : (!transform.op<"scf.for">) -> !transform.any_op
    transform.yield
  }
}
