// RUN: heddle-opt %s --split-input-file --transform-interpreter | FileCheck %s

!c = tensor<200x328xf32>
// The fill and the consumers join the contraction in the grid, and nothing untiled stays.
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  // CHECK-LABEL: func @fused
  // CHECK-NOT:     linalg.
  // CHECK:         scf.forall ({{.*}}) = (0, 0) to (200, 328) step (64, 128)
  // CHECK:           linalg.fill
  // CHECK:           scf.for {{.*}} step %c32
  // CHECK:             linalg.matmul {step}
  // CHECK:           linalg.add
  // CHECK:           linalg.exp
  // CHECK:         tile.block = #tile.block<rows = 64, columns = 128, rowLoop = 0, columnLoop = 1
  // CHECK-NEXT:    return
  func.func @fused(%a: tensor<200x136xf16>, %b: tensor<136x328xf16>, %r: !c) -> !c {
    %zero = arith.constant 0.0 : f32
    %empty = tensor.empty() : !c
    %init = linalg.fill ins(%zero : f32) outs(%empty : !c) -> !c
    %c = linalg.matmul ins(%a, %b : tensor<200x136xf16>, tensor<136x328xf16>) outs(%init : !c) -> !c
    %sum = linalg.add ins(%c, %r : !c, !c) outs(%empty : !c) -> !c
    %exp = linalg.exp ins(%sum : !c) outs(%empty : !c) -> !c
    return %exp : !c
  }
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    %rows = transform.param.constant 64 : i64 -> !transform.param<i64>
    %tile, %grid = transform.heddle.tile_to_blocks %mm [%rows, 128] : (!op, !transform.param<i64>) -> (!op, !op)
    %step, %k = transform.heddle.tile_k %tile 64 bytes : (!op) -> (!op, !op)
    transform.annotate %step "step" : !op
    transform.yield
  }
}

// -----

!c = tensor<8x8xf32>
// A product that is needed whole ends its group.
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  // CHECK-LABEL: func @escapes
  // CHECK:         %[[C:.*]] = scf.forall
  // CHECK:           linalg.matmul
  // CHECK:         %[[EXP:.*]] = linalg.exp ins(%[[C]] :
  // CHECK:         return %[[C]], %[[EXP]]
  func.func @escapes(%a: !c, %init: !c) -> (!c, !c) {
    %c = linalg.matmul ins(%a, %a : !c, !c) outs(%init : !c) -> !c
    %exp = linalg.exp ins(%c : !c) outs(%init : !c) -> !c
    return %c, %exp : !c, !c
  }
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    %tile, %grid = transform.heddle.tile_to_blocks %mm [4, 4] : (!op) -> (!op, !op)
    transform.yield
  }
}
