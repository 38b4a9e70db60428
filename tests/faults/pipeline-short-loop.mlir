// Upstream pipelines a loop of 3 turns rightly.
// RUN: heddle check %s | FileCheck %s
// CHECK: after transform.loop.pipeline: all 4 elements are exact
!op = !transform.any_op
func.func @f(%x: memref<3x4xf32>, %o: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %z = arith.constant 0.0 : f32
  %start = arith.constant dense<0.0> : vector<4xf32>
  %sum = scf.for %i = %c0 to %c3 step %c1 iter_args(%s = %start) -> vector<4xf32> {
    %row = vector.transfer_read %x[%i, %c0], %z {in_bounds = [true]} : memref<3x4xf32>, vector<4xf32>
    %next = arith.addf %row, %s : vector<4xf32>
    scf.yield %next : vector<4xf32>
  }
  vector.transfer_write %sum, %o[%c0] {in_bounds = [true]} : vector<4xf32>, memref<4xf32>
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %l = transform.structured.match ops{["scf.for"]} in %root : (!op) -> !transform.op<"scf.for">
    %p = transform.loop.pipeline %l {iteration_interval = 1, read_latency = 5} : (!transform.op<"scf.for">) -> !op
    transform.yield
  }
}
