// EXPECT: ok: same result as the nested loops (or an error naming the outer iter_arg read in the inner loop)
// RUN: not heddle apply %s 2>&1 | FileCheck %s
func.func @grow(%seed: tensor<8xf32>) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%base = %seed) -> tensor<8xf32> {
    %s = scf.for %j = %c0 to %c3 step %c1 iter_args(%cur = %base) -> tensor<8xf32> {
      %e = tensor.extract %base[%c0] : tensor<8xf32>
      %f = tensor.extract %cur[%c0] : tensor<8xf32>
      %g = arith.addf %e, %f : f32
      %n = tensor.insert %g into %cur[%c0] : tensor<8xf32>
      scf.yield %n : tensor<8xf32>
    }
    scf.yield %s : tensor<8xf32>
  }
  return %r : tensor<8xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %loops = transform.structured.match ops{["scf.for"]} in %root : (!transform.any_op) -> !transform.any_op
    %inner, %outer = transform.split_handle %loops : (!transform.any_op) -> (!transform.any_op, !transform.op<"scf.for">)
    // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: the inner loop reads iter_arg 0 of the outer loop, which a single loop would not keep
    %c = transform.loop.coalesce %outer : (!transform.op<"scf.for">) -> !transform.op<"scf.for">
    transform.yield
  }
}
