// f16 tiles go through shared memory and ldmatrix, by upstream's convert-vector-to-gpu.
// RUN: heddle check %s --kernel-only | FileCheck %s
// CHECK: the sm_80 kernel, simulated on 4 multiprocessors: all 512 elements are exact
// RUN: heddle compile %s --target sm_80 --emit=ptx | FileCheck %s --check-prefix=PTX
// PTX: ldmatrix
// PTX: mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32

func.func @f(%a: memref<32x32xf16>, %b: memref<16x32xf16>, %c: memref<32x16xf32>) {
  linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%a, %b : memref<32x32xf16>, memref<16x32xf16>) outs(%c : memref<32x16xf32>)
  return
}

!op = !transform.any_op
transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
  %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
  %block, %grid = transform.structured.tile_using_forall %mm tile_sizes [16, 8] (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!op) -> (!op, !op)
  %step, %k = transform.structured.tile_using_for %block tile_sizes [0, 0, 16] : (!op) -> (!op, !op)
  %shared = transform.structured.promote %step {operands_to_promote = [0, 1], use_full_tiles_by_default, mapping = [#gpu.memory_space<workgroup>]} : (!op) -> !op
  %f = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
  %launch = transform.gpu.map_forall_to_blocks %f generate_gpu_launch : (!op) -> !op
  %mapped = transform.gpu.map_nested_forall_to_threads %launch block_dims = [32, 1, 1] : (!op) -> !op
  transform.apply_patterns to %root { transform.apply_patterns.canonicalization } : !op
  %small = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
  transform.structured.vectorize %small {create_named_contraction} : !op
  %g = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
  transform.apply_patterns to %g { transform.apply_patterns.memref.fold_memref_alias_ops } : !op
  %done = transform.apply_registered_pass "convert-vector-to-gpu" with options = {"use-nvgpu" = true} to %g : (!op) -> !op
  transform.yield
}
