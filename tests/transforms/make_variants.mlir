// RUN: heddle-opt %s --split-input-file --transform-interpreter --verify-diagnostics | FileCheck %s

// The copies stand before the original, and each handle finds its own.
!op = !transform.any_op
!c = tensor<?x64xf32>
module attributes {transform.with_named_sequence} {
  // CHECK:      func private @layer_rows16({{.*}}bound = 16
  // CHECK-NEXT:   linalg.matmul {few}
  // CHECK:      func private @layer_rows100({{.*}}bound = 100
  // CHECK-NEXT:   linalg.matmul {some}
  // CHECK:      func @layer(
  // CHECK-NEXT:   linalg.matmul {many}
  func.func @layer(%a: tensor<?x8xf32>, %b: tensor<8x64xf32>, %c: !c) -> !c {
    %p = linalg.matmul ins(%a, %b : tensor<?x8xf32>, tensor<8x64xf32>) outs(%c : !c) -> !c
    return %p : !c
  }
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    %few, %some = transform.heddle.make_variants %mm rows [16, 100] : (!op) -> (!op, !op)
    transform.annotate %few "few" : !op
    transform.annotate %some "some" : !op
    transform.annotate %mm "many" : !op
    transform.yield
  }
}

// -----

!op = !transform.any_op
!c = tensor<8x8xf32>
module attributes {transform.with_named_sequence} {
  func.func @static(%a: !c) -> !c {
    // expected-note @below {{}}
    %p = linalg.matmul ins(%a, %a : !c, !c) outs(%a : !c) -> !c
    return %p : !c
  }
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    // expected-error @below {{this contraction's rows are static, so it needs no variants}}
    %few = transform.heddle.make_variants %mm rows [16] : (!op) -> !op
    transform.yield
  }
}

// -----

!op = !transform.any_op
!c = tensor<?x?xf32>
module attributes {transform.with_named_sequence} {
  func.func @falling(%a: !c) -> !c {
    %p = linalg.matmul ins(%a, %a : !c, !c) outs(%a : !c) -> !c
    return %p : !c
  }
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    // expected-error @below {{the bounds must rise, but are 16, 16}}
    %r:2 = transform.heddle.make_variants %mm rows [16, 16] : (!op) -> (!op, !op)
    transform.yield
  }
}

// -----

!op = !transform.any_op
!c = tensor<?x?xf32>
module attributes {transform.with_named_sequence} {
  func.func @twice(%a: !c) -> !c {
    // expected-note @below {{}}
    %p = linalg.matmul ins(%a, %a : !c, !c) outs(%a : !c) -> !c
    return %p : !c
  }
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    %few = transform.heddle.make_variants %mm rows [16] : (!op) -> !op
    // expected-error @below {{this function has variants already}}
    %more = transform.heddle.make_variants %mm rows [64] : (!op) -> !op
    transform.yield
  }
}
