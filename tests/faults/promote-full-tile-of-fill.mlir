// A fill's one buffer is promoted in full; its other operand is a scalar.
// RUN: heddle check %s | FileCheck %s
// CHECK: after transform.structured.promote: all 20 elements are exact
!op = !transform.any_op
func.func @f(%o: memref<20xf32>) {
  %one = arith.constant 1.0 : f32
  linalg.fill ins(%one : f32) outs(%o : memref<20xf32>)
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %f = transform.structured.match ops{["linalg.fill"]} in %root : (!op) -> !op
    %t, %l = transform.structured.tile_using_for %f tile_sizes [8] : (!op) -> (!op, !op)
    %p = transform.structured.promote %t {operands_to_promote = [1], use_full_tile_buffers = [false, true]} : (!op) -> !op
    transform.yield
  }
}
