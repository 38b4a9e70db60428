// Steps with regions of other kinds, and passes by name, run as they do upstream.

// RUN: heddle apply %S/Inputs/matmul.mlir --schedule %s | FileCheck %s

// CHECK:      func.func @matmul({{.*}} attributes {second} {
// CHECK-NEXT:   linalg.generic {{.*}} attrs = {by_pdl, collected}

!op = !transform.any_op
transform.named_sequence @is_rank_3(%any: !op {transform.readonly}) -> !op {
  transform.match.structured %any : !op {
  ^bb0(%structured: !op):
    %rank = transform.match.structured.rank %structured : (!op) -> !transform.param<i64>
    %three = transform.param.constant 3 -> !transform.param<i64>
    transform.match.param.cmpi eq %rank, %three : !transform.param<i64>
    transform.match.structured.yield
  }
  transform.yield %any : !op
}

transform.named_sequence @__transform_main(%root: !op {transform.consumed}) {
  %general = transform.apply_registered_pass "linalg-generalize-named-ops" to %root : (!op) -> !op
  transform.apply_patterns to %general { transform.apply_patterns.canonicalization } : !op

  %found = transform.collect_matching @is_rank_3 in %general : (!op) -> !op
  transform.annotate %found "collected" : !op

  transform.with_pdl_patterns %general : !op {
  ^bb0(%scope: !op):
    pdl.pattern @generic : benefit(1) {
      %operands = pdl.operands
      %types = pdl.types
      %op = pdl.operation "linalg.generic"(%operands : !pdl.range<value>) -> (%types : !pdl.range<type>)
      pdl.rewrite %op with "transform.dialect"
    }
    transform.sequence %scope : !op failures(propagate) {
    ^bb0(%inner: !op):
      %matched = transform.pdl_match @generic in %inner : (!op) -> !op
      transform.annotate %matched "by_pdl" : !op
    }
  }

  %function = transform.structured.match ops{["func.func"]} in %general : (!op) -> !op
  transform.alternatives %function : !op {
  ^bb0(%trial: !op):
    transform.annotate %trial "first" : !op
    transform.match.operation_name %trial ["scf.while"] : !op
  }, {
  ^bb0(%trial: !op):
    transform.annotate %trial "second" : !op
  }
  transform.yield
}
