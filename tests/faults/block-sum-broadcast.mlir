// One thread sums a row, and all read the sum: its buffer is shared.
// RUN: heddle check %s | FileCheck %s
// CHECK: kernel, simulated on 4 multiprocessors: all 64 elements are exact
!op = !transform.any_op
func.func @f(%x: tensor<2x32xf32>) -> tensor<2x32xf32> {
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<2xf32>
  %init = linalg.fill ins(%zero : f32) outs(%e : tensor<2xf32>) -> tensor<2xf32>
  %sum = linalg.reduce {arith.addf} ins(%x : tensor<2x32xf32>) outs(%init : tensor<2xf32>) dimensions = [1]
  %o = tensor.empty() : tensor<2x32xf32>
  %r = linalg.broadcast ins(%sum : tensor<2xf32>) outs(%o : tensor<2x32xf32>) dimensions = [1]
  return %r : tensor<2x32xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.consumed}) {
    %b = transform.structured.match ops{["linalg.broadcast"]} in %root : (!op) -> !op
    %r = transform.structured.match ops{["linalg.reduce"]} in %root : (!op) -> !op
    %z = transform.structured.match ops{["linalg.fill"]} in %root : (!op) -> !op
    %bt, %g0 = transform.structured.tile_using_forall %b tile_sizes [1, 0] (mapping = [#gpu.block<x>]) : (!op) -> (!op, !op)
    %rt, %g1 = transform.structured.fuse_into_containing_op %r into %g0 : (!op, !op) -> (!op, !op)
    %zt, %g2 = transform.structured.fuse_into_containing_op %z into %g1 : (!op, !op) -> (!op, !op)
    %z1, %zl = transform.structured.tile_using_forall %zt num_threads [1] (mapping = [#gpu.thread<x>]) : (!op) -> (!op, !op)
    %r1, %rl = transform.structured.tile_using_forall %rt num_threads [1] (mapping = [#gpu.thread<x>]) : (!op) -> (!op, !op)
    %b1, %bl = transform.structured.tile_using_forall %bt num_threads [0, 32] (mapping = [#gpu.thread<x>]) : (!op) -> (!op, !op)
    %fn = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.apply_patterns to %fn { transform.apply_patterns.tensor.fold_tensor_empty
    transform.apply_patterns.canonicalization } : !op
    %m = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root {bufferize_function_boundaries = true} : (!op) -> !op
    %buf = transform.structured.match ops{["func.func"]} in %m : (!op) -> !op
    %launch = transform.gpu.map_forall_to_blocks %buf generate_gpu_launch : (!op) -> !op
    %mapped = transform.gpu.map_nested_forall_to_threads %launch block_dims = [32, 1, 1] : (!op) -> !op
    transform.yield
  }
}
