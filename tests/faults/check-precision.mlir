// The script clears all 23 fraction bits of A, which small integers would not show.
// RUN: not heddle check %s --target sm_80 2>&1 | FileCheck %s
// RUN: not heddle compile %s --target sm_80 -o %t 2>&1 | FileCheck %s
// CHECK: structured.replace changed the result
func.func @f(%a0: tensor<64x64xf32>, %a1: tensor<64x64xf32>) -> (tensor<64x64xf32>) {
  %v1 = tensor.empty() : tensor<64x64xf32>
  %v2 = linalg.generic {indexing_maps = [affine_map<(m,n) -> (m,n)>, affine_map<(m,n) -> (m,n)>], iterator_types = ["parallel", "parallel"]}
      ins(%a0 : tensor<64x64xf32>) outs(%v1 : tensor<64x64xf32>) {
  ^bb0(%x0: f32, %o: f32):
    %c = arith.constant {victim} -1 : i32
    %b = arith.bitcast %x0 : f32 to i32
    %m = arith.andi %b, %c : i32
    %r = arith.bitcast %m : i32 to f32
    linalg.yield %r : f32
  } -> tensor<64x64xf32>
  %v3 = arith.constant 0.0 : f32
  %v4 = tensor.empty() : tensor<64x64xf32>
  %v5 = linalg.fill ins(%v3 : f32) outs(%v4 : tensor<64x64xf32>) -> tensor<64x64xf32>
  %v6 = linalg.matmul  ins(%v2, %a1 : tensor<64x64xf32>, tensor<64x64xf32>) outs(%v5 : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %v6 : tensor<64x64xf32>
}
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %c = transform.structured.match attributes {victim} in %root : (!op) -> !op
    %d = transform.structured.replace %c { arith.constant -8388608 : i32 } : (!op) -> !op
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }
}
