// RUN: heddle apply %S/Inputs/matmul.mlir --schedule %s --trace 2>&1 >%t.traced \
// RUN:   | sed 's|/.*/||' | FileCheck %s --strict-whitespace --match-full-lines
// RUN: heddle apply %S/Inputs/matmul.mlir --schedule %s | diff - %t.traced

// Bytecode keeps places, but no names.
// RUN: heddle-opt %s --emit-bytecode -o %t.mlirbc
// RUN: heddle apply %S/Inputs/matmul.mlir --schedule %t.mlirbc --trace 2>&1 | FileCheck %s --check-prefix=BYTECODE
// BYTECODE:      trace.mlir:{{.*}}: transform.foreach_match
// BYTECODE-NEXT:   #0 = builtin.module

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
transform.named_sequence @is_matmul(%any: !op {transform.readonly}) -> !op {
  transform.match.operation_name %any ["linalg.matmul"] : !op
  transform.yield %any : !op
}

// Steps in an action and in a loop show, and those in a matcher do not.
//      CHECK:trace.mlir:{{.*}}: transform.foreach_match @tile @is_matmul
// CHECK-NEXT:  %root = builtin.module
// CHECK-NEXT:  trace.mlir:[[@LINE+12]]:11: transform.param.constant
// CHECK-NEXT:    => %size = 16 : i64
// CHECK-NEXT:  trace.mlir:[[@LINE+11]]:18: transform.structured.tile_using_for
// CHECK-NEXT:    %mm = linalg.matmul -> tensor<48x80xf32>
// CHECK-NEXT:    %size = 16 : i64
// CHECK-NEXT:    => %tile = linalg.matmul -> tensor<16x80xf32>
// CHECK-NEXT:    => %loop = scf.for -> tensor<48x80xf32>
// CHECK-NEXT:  trace.mlir:[[@LINE+7]]:13: transform.get_result
// CHECK-NEXT:    %loop = scf.for -> tensor<48x80xf32>
// CHECK-NEXT:    => %result = result 0 of scf.for : tensor<48x80xf32>
// CHECK-NEXT:  => %updated = builtin.module
transform.named_sequence @tile(%mm: !op {transform.consumed}) {
  %size = transform.param.constant 16 -> !transform.param<i64>
  %tile, %loop = transform.structured.tile_using_for %mm tile_sizes [%size] : (!op, !transform.param<i64>) -> (!op, !op)
  %result = transform.get_result %loop[0] : (!op) -> !transform.any_value
  transform.yield
}

transform.named_sequence @fail(%h: !op {transform.readonly}) {
  transform.sequence %h : !op failures(propagate) {
  ^bb0(%inner: !op):
    transform.match.operation_name %inner ["scf.while"] : !op
  }
  transform.yield
}

transform.named_sequence @__transform_main(%root: !op {transform.consumed}) {
  %updated = transform.foreach_match in %root @is_matmul -> @tile : (!op) -> !op

  // The depth is right again after a failure that was silenced.
  // CHECK-NEXT:trace.mlir:{{.*}}: transform.include @fail
  // CHECK-NEXT:  %updated = builtin.module
  // CHECK-NEXT:  trace.mlir:{{.*}}: transform.sequence
  // CHECK-NEXT:    %h = builtin.module
  // CHECK-NEXT:    trace.mlir:{{.*}}: transform.match.operation_name
  // CHECK-NEXT:      %inner = builtin.module
  transform.include @fail failures(suppress) (%updated) : (!op) -> ()

  // CHECK-NEXT:trace.mlir:{{.*}}: transform.structured.match
  // CHECK-NEXT:  %updated = builtin.module
  // CHECK-NEXT:  => %none = nothing
  %none = transform.structured.match ops{["scf.if"]} in %updated : (!op) -> !op

  // CHECK-NEXT:trace.mlir:{{.*}}: transform.structured.match
  // CHECK-NEXT:  %updated = builtin.module
  // CHECK-NEXT:  => %all = arith.constant -> index; {{.*}}; and {{[0-9]+}} more
  %all = transform.structured.match in %updated : (!op) -> !op

  //      CHECK:  => %two = scf.for -> tensor<48x80xf32>; func.func @matmul
  // CHECK-NEXT:trace.mlir:{{.*}}: transform.foreach
  // CHECK-NEXT:  %two = {{.*}}
  // CHECK-NEXT:  trace.mlir:{{.*}}: transform.annotate
  // CHECK-NEXT:    %each = scf.for -> tensor<48x80xf32>
  // CHECK-NEXT:  trace.mlir:{{.*}}: transform.annotate
  // CHECK-NEXT:    %each = func.func @matmul
  %two = transform.structured.match ops{["scf.for", "func.func"]} in %updated : (!op) -> !op
  transform.foreach %two : !op {
  ^bb0(%each: !op):
    transform.annotate %each "seen" : !op
  }
  transform.yield
}
}
