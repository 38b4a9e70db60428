// A warp for each 16x8 tile, with TF32's mma.sync from upstream's nvgpu dialect.
// RUN: heddle check %s | FileCheck %s
// CHECK: the sm_80 kernel, simulated on 4 multiprocessors: all 1536 elements are exact
// RUN: heddle compile %s --target sm_80 --emit=ptx | FileCheck %s --check-prefix=PTX
// PTX: cvt.rna.tf32.f32
// PTX: mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32

// The same for f16, whose sum is in f32.
// RUN: sed 's/x12xf32/x32xf16/g; s/<12x48xf32/<32x48xf16/g; s/0, 0, 4/0, 0, 16/' %s | heddle check - | FileCheck %s

// RUN: not heddle check %s --target gfx942 2>&1 | FileCheck %s --check-prefix=AMD
// AMD: error: cannot compile nvgpu.mma.sync in a gpu.launch for gfx942

// Without the last step, each lane would do its warp's work.
// RUN: grep -v as_mma_sync %s > %t.mlir
// RUN: not heddle compile %t.mlir --target sm_80 -o %t 2>&1 | FileCheck %s --check-prefix=LANES
// LANES: error: linalg.matmul is not distributed to threads, so 32 threads accumulate

func.func @f(%a: tensor<32x12xf32>, %b: tensor<12x48xf32>, %c: tensor<32x48xf32>) -> tensor<32x48xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<32x12xf32>, tensor<12x48xf32>) outs(%c : tensor<32x48xf32>) -> tensor<32x48xf32>
  return %r : tensor<32x48xf32>
}

!op = !transform.any_op
transform.named_sequence @__transform_main(%root: !op {transform.consumed}) {
  %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
  %block, %grid = transform.structured.tile_using_forall %mm tile_sizes [16, 16] (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!op) -> (!op, !op)
  %warp, %warps = transform.structured.tile_using_forall %block tile_sizes [0, 8] (mapping = [#gpu.warp<y>]) : (!op) -> (!op, !op)
  %step, %k = transform.structured.tile_using_for %warp tile_sizes [0, 0, 4] : (!op) -> (!op, !op)
  %module = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root {bufferize_function_boundaries = true} : (!op) -> !op
  %f = transform.structured.match ops{["func.func"]} in %module : (!op) -> !op
  %launch = transform.gpu.map_forall_to_blocks %f generate_gpu_launch : (!op) -> !op
  %mapped = transform.gpu.map_nested_forall_to_threads %launch block_dims = [32, 2, 1] : (!op) -> !op
  %small = transform.structured.match ops{["linalg.matmul"]} in %mapped : (!op) -> !op
  transform.nvgpu.rewrite_matmul_as_mma_sync %small : (!op) -> ()
  transform.yield
}
