// Upstream puts barriers around a copy into workgroup memory, but leaves it to every thread.
// RUN: heddle check %s --kernel-only | FileCheck %s
// RUN: heddle check %s --kernel-only --target gfx1100 | FileCheck %s
// CHECK: kernel, simulated on 4 multiprocessors: all 512 elements are exact

// A block's threads, nested so that the inner barrier is under the outer loop's condition.
// RUN: sed 's/^ *.. nest: //; s/%%inner num_threads/%%rows num_threads/; s/\[8, 1, 1\]/[8, 4, 1]/' %s > %t.mlir
// RUN: not heddle check %t.mlir --kernel-only 2>&1 | FileCheck %s --check-prefix=DIVERGENT
// DIVERGENT: error: a barrier is under an scf.if that depends on the thread

// The blocks that the forall has no use for do nothing.
// RUN: sed 's/generate_gpu_launch/& grid_dims = [2, 2, 1]/' %s > %t.mlir
// RUN: heddle check %t.mlir --kernel-only | FileCheck %s

// RUN: sed 's/\[8, 1, 1\]/[64, 32, 1]/' %s > %t.mlir
// RUN: not heddle apply %t.mlir 2>&1 | FileCheck %s --check-prefix=THREADS
// THREADS: error: a block of 64x32x1 exceeds the limit of 1024 threads

func.func @f(%a: memref<32x8xf32>, %b: memref<8x16xf32>, %c: memref<32x16xf32>) {
  linalg.matmul ins(%a, %b : memref<32x8xf32>, memref<8x16xf32>) outs(%c : memref<32x16xf32>)
  return
}

!op = !transform.any_op
transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
  %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
  %block, %grid = transform.structured.tile_using_forall %mm tile_sizes [16] (mapping = [#gpu.block<x>]) : (!op) -> (!op, !op)
  %inner = transform.structured.promote %block {operands_to_promote = [0], mapping = [#gpu.memory_space<workgroup>]} : (!op) -> !op
  // nest: %rows, %outer = transform.structured.tile_using_forall %inner tile_sizes [8] (mapping = [#gpu.thread<y>]) : (!op) -> (!op, !op)
  %thread, %threads = transform.structured.tile_using_forall %inner num_threads [0, 8] (mapping = [#gpu.thread<x>]) : (!op) -> (!op, !op)
  %f = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
  %launch = transform.gpu.map_forall_to_blocks %f generate_gpu_launch : (!op) -> !op
  %mapped = transform.gpu.map_nested_forall_to_threads %launch block_dims = [8, 1, 1] : (!op) -> !op
  transform.yield
}
