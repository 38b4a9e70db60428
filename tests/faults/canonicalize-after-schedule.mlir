// Canonicalization leaves a schedule's choices in place.
// RUN: heddle check %s --target sm_90a | FileCheck %s
// CHECK: the sm_90a kernel, simulated {{.*}} elements are exact
func.func @f(%a0: tensor<70x40xf16>, %a1: tensor<40x24xf16>, %a2: tensor<70x24xf32>) -> (tensor<70x24xf32>) {
  %v1 = arith.constant 2.0 : f32
  %v2 = tensor.empty() : tensor<70x24xf32>
  %v3 = linalg.fill ins(%v1 : f32) outs(%v2 : tensor<70x24xf32>) -> tensor<70x24xf32>
  %v4 = linalg.matmul  ins(%a0, %a1 : tensor<70x40xf16>, tensor<40x24xf16>) outs(%v3 : tensor<70x24xf32>) -> tensor<70x24xf32>
  %v5 = tensor.empty() : tensor<70x24xf32>
  %v6 = linalg.generic {indexing_maps = [affine_map<(m,n) -> (m,n)>, affine_map<(m,n) -> (m,n)>, affine_map<(m,n) -> (m,n)>], iterator_types = ["parallel", "parallel"]}
      ins(%v4, %a2 : tensor<70x24xf32>, tensor<70x24xf32>) outs(%v5 : tensor<70x24xf32>) {
  ^bb0(%x0: f32, %x1: f32, %o: f32):
    %i = linalg.index 0 : index
    %k = arith.index_cast %i : index to i32
    %g = arith.sitofp %k : i32 to f32
    %y = arith.addf %x0, %g : f32
    %r = arith.subf %y, %x1 : f32
    linalg.yield %r : f32
  } -> tensor<70x24xf32>
  return %v6 : tensor<70x24xf32>
}
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %m0 = transform.heddle.match_contraction in %root : (!op) -> !op
        %mm = transform.heddle.split_k %m0 1 : (!op) -> !op
        %tile, %grid = transform.heddle.tile_to_blocks %mm [32, 32] : (!op) -> (!op, !op)
        %step, %k = transform.heddle.tile_k %tile 64 bytes : (!op) -> (!op, !op)
        %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
        transform.heddle.map_to_mma %op mma_sync warps [2, 2] : !op
        transform.heddle.copy_with %a, %b cp_async : !op, !op
        transform.heddle.pipeline %k stages 2 : !op
    %f = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.apply_patterns to %f { transform.apply_patterns.canonicalization } : !op
    transform.yield
  }
}
