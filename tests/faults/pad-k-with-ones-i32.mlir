// Ones along K would add 6 to each element.
// RUN: not heddle apply %s 2>&1 | FileCheck %s
// CHECK: error: padding reduction dimension 2 with 1 : i32, 1 : i32 changes the result
!op = !transform.any_op
func.func @f(%a: tensor<8x10xi32>, %b: tensor<10x8xi32>, %c: tensor<8x8xi32>) -> tensor<8x8xi32> {
  %r = linalg.matmul ins(%a, %b : tensor<8x10xi32>, tensor<10x8xi32>) outs(%c : tensor<8x8xi32>) -> tensor<8x8xi32>
  return %r : tensor<8x8xi32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %p:3 = transform.structured.pad %mm pad_to_multiple_of [16] {padding_dimensions = [2], padding_values = [1 : i32, 1 : i32, 0 : i32], copy_back_op = "none"} : (!op) -> (!op, !op, !op)
    %tile, %grid = transform.heddle.tile_to_blocks %p#0 [8, 8] : (!op) -> (!op, !op)
    transform.yield
  }
}
