// RUN: heddle-opt %s --split-input-file --transform-interpreter --verify-diagnostics -o /dev/null

!op = !transform.any_op
!c = tensor<40x?xf32>
module attributes {transform.with_named_sequence} {
  func.func @sizes(%a: tensor<40x12xf16>, %b: tensor<12x?xf16>, %c: !c) -> !c {
    // expected-note @below {{}}
    %p = linalg.matmul ins(%a, %b : tensor<40x12xf16>, tensor<12x?xf16>) outs(%c : !c) -> !c
    %e = linalg.exp ins(%p : !c) outs(%c : !c) -> !c
    %r = linalg.add ins(%e, %c : !c, !c) outs(%c : !c) -> !c
    return %r : !c
  }
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    transform.heddle.match_size %mm rows static : !op
    transform.heddle.match_size %mm rows at_most 40 : !op
    transform.heddle.match_size %mm rows at_least 40 : !op
    transform.heddle.match_size %mm columns dynamic : !op
    transform.heddle.match_size %mm columns at_least 4096 : !op
    transform.heddle.match_size %mm depth at_most 24 : !op
    transform.heddle.match_size %mm depth at_least 24 : !op
    transform.heddle.match_size %mm epilogue at_most 2 : !op
    transform.heddle.match_size %mm epilogue at_least 2 : !op
    transform.heddle.match_size %mm rhs_alignment at_least 128 : !op
    transform.heddle.match_size %mm lhs_alignment at_least 8 : !op
    // expected-error @below {{this contraction has lhs_alignment = 8}}
    transform.heddle.match_size %mm lhs_alignment at_least 16 : !op
    transform.yield
  }
}

// -----

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    // expected-error @below {{knows no size 'height'; use rows, columns}}
    transform.heddle.match_size %root height at_most 4 : !op
    transform.yield
  }
}

// -----

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    // expected-error @below {{takes one of the tests 'at_most N', 'at_least N', 'static' and 'dynamic'}}
    transform.heddle.match_size %root rows at_most : !op
    transform.yield
  }
}

// -----

!op = !transform.any_op
!n = !transform.param<i64>
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    // expected-error @below {{returns rows of 3 numbers, but its table has [64, 64]}}
    %r:4 = transform.heddle.pick_tile %root from [[128, 128, 1], [64, 64]] multiprocessors 4 balance 64
      : (!op) -> (!n, !n, !n, !n)
    transform.yield
  }
}

// -----

!op = !transform.any_op
!n = !transform.param<i64>
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    // expected-error @below {{expected a size from 1 to 65536, but found 0}}
    %r:4 = transform.heddle.pick_tile %root from [[128, 128, 0]] multiprocessors 4 balance 64
      : (!op) -> (!n, !n, !n, !n)
    transform.yield
  }
}

// -----

// In a copy, queries see the bound. The original's rows stay large.
!op = !transform.any_op
!n = !transform.param<i64>
!c = tensor<?x64xf32>
module attributes {transform.with_named_sequence} {
  func.func @rows(%a: tensor<?x8xf32>, %b: tensor<8x64xf32>, %c: !c) -> !c {
    %p = linalg.matmul ins(%a, %b : tensor<?x8xf32>, tensor<8x64xf32>) outs(%c : !c) -> !c
    return %p : !c
  }
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    %few, %some = transform.heddle.make_variants %mm rows [16, 100] : (!op) -> (!op, !op)
    transform.heddle.match_size %few rows at_most 16 : !op
    transform.heddle.match_size %mm rows at_least 4096 : !op
    %tiles = transform.heddle.count_tiles %some [32, 32] : (!op) -> !n
    // expected-remark @below {{8 : i64}}
    transform.debug.emit_param_as_remark %tiles : !n
    transform.yield
  }
}
