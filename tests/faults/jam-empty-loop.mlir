// A loop with no turns crashes upstream's step.
// RUN: not heddle apply %s 2>&1 | FileCheck %s
// CHECK: error: this loop has no iterations
!op = !transform.any_op
func.func @f(%m: memref<4xindex>) {
  %four = arith.constant 4 : index
  %one = arith.constant 1 : index
  scf.for %i = %four to %four step %one {
    memref.store %i, %m[%i] : memref<4xindex>
  }
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %l = transform.structured.match ops{["scf.for"]} in %root : (!op) -> !op
    transform.loop.unroll_and_jam %l {factor = 2} : !op
    transform.yield
  }
}
