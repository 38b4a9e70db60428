// RUN: heddle-opt %s --split-input-file --transform-interpreter --verify-diagnostics | FileCheck %s

// One operand alone is rewired, though its value is used twice.
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  // CHECK-LABEL: func @twice
  // CHECK-SAME:    (%[[A:.*]]: tensor<8x8xf32>, %[[C:.*]]: tensor<8x8xf32>)
  // CHECK-NEXT:    %[[COPY:.*]] = bufferization.alloc_tensor() copy(%[[A]]) {memory_space = #gpu.address_space<workgroup>} :
  // CHECK-NEXT:    linalg.matmul ins(%[[A]], %[[COPY]] : {{.*}}) outs(%[[C]] :
  func.func @twice(%a: tensor<8x8xf32>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
    %r = linalg.matmul ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
    return %r : tensor<8x8xf32>
  }
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    %r:2 = transform.heddle.promote_operands %mm [1] : (!op) -> (!op, !op)
    transform.yield
  }
}

// -----

// Each handle follows its index, over all the ops; the init is an operand like any other.
!op = !pdl.operation
module attributes {transform.with_named_sequence} {
  // CHECK-LABEL: func @first
  // CHECK-SAME:    (%[[A:.*]]: tensor<8x8xf32>, %[[C:.*]]: tensor<8x8xf32>)
  // CHECK-NEXT:    %[[INIT:.*]] = bufferization.alloc_tensor() copy(%[[C]]) {init,
  // CHECK-NEXT:    %[[LHS:.*]] = bufferization.alloc_tensor() copy(%[[A]]) {lhs,
  // CHECK-NEXT:    linalg.matmul {promoted} ins(%[[LHS]], %[[A]] : {{.*}}) outs(%[[INIT]] :
  func.func @first(%a: tensor<8x8xf32>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
    %r = linalg.matmul ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
    return %r : tensor<8x8xf32>
  }
  // CHECK-LABEL: func @second
  // CHECK-SAME:    (%[[A:.*]]: tensor<8x8xf32>, %[[C:.*]]: tensor<8x8xf32>)
  // CHECK-NEXT:    %[[INIT:.*]] = bufferization.alloc_tensor() copy(%[[C]]) {init,
  // CHECK-NEXT:    %[[LHS:.*]] = bufferization.alloc_tensor() copy(%[[A]]) {lhs,
  // CHECK-NEXT:    linalg.matmul {promoted} ins(%[[LHS]], %[[A]] : {{.*}}) outs(%[[INIT]] :
  func.func @second(%a: tensor<8x8xf32>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
    %r = linalg.matmul ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
    return %r : tensor<8x8xf32>
  }
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    %r:3 = transform.iree.promote_operands %mm [2, 0] : (!op) -> (!op, !op, !op)
    transform.annotate %r#0 "promoted" : !op
    transform.annotate %r#1 "init" : !op
    transform.annotate %r#2 "lhs" : !op
    transform.yield
  }
}

// -----

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  // CHECK-LABEL: func @none
  // CHECK-NEXT:    linalg.matmul {promoted} ins
  func.func @none(%a: tensor<8x8xf32>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
    %r = linalg.matmul ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
    return %r : tensor<8x8xf32>
  }
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    %r = transform.heddle.promote_operands %mm [] : (!op) -> (!op)
    transform.annotate %r "promoted" : !op
    transform.yield
  }
}

// -----

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    // expected-error @below {{expected 3 results, but found 2}}
    %r:2 = transform.heddle.promote_operands %mm [0, 1] : (!op) -> (!op, !op)
    transform.yield
  }
}

// -----

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    // expected-error @below {{has the repeated index 1}}
    %r:3 = transform.heddle.promote_operands %mm [1, 1] : (!op) -> (!op, !op, !op)
    transform.yield
  }
}

// -----

// A definite failure cannot be suppressed.
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  func.func @f(%a: tensor<8x8xf32>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
    // expected-note @below {{when applied to this op}}
    %r = linalg.matmul ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
    return %r : tensor<8x8xf32>
  }
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    transform.sequence %root : !op failures(suppress) {
    ^bb0(%inner: !op):
      %mm = transform.heddle.match_contraction in %inner : (!op) -> !op
      // expected-error @below {{operand index 3 is out of range: this linalg.matmul has 3 operands}}
      %r:3 = transform.heddle.promote_operands %mm [0, 3] : (!op) -> (!op, !op, !op)
    }
    transform.yield
  }
}

// -----

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  func.func @f(%x: f32, %c: tensor<8xf32>) -> tensor<8xf32> {
    // expected-note @below {{when applied to this op}}
    %r = linalg.fill ins(%x : f32) outs(%c : tensor<8xf32>) -> tensor<8xf32>
    return %r : tensor<8xf32>
  }
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.fill"]} in %root : (!op) -> !op
    // expected-error @below {{operand 0 is not a tensor: its type is f32}}
    %r:3 = transform.heddle.promote_operands %mm [1, 0] : (!op) -> (!op, !op, !op)
    transform.yield
  }
}
