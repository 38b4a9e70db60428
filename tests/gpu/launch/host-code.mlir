// The fill and the epilogue are outside the launch, and get kernels of their own. Tiles are ragged,
// K is dynamic, and the function's boundary is bufferized in each of three ways.
// DEFINE: %{check} = --kernel-only --shape arg0_1=19 | FileCheck %s
// RUN: heddle check %s --target sm_80 %{check}
// RUN: heddle check %s --target gfx942 %{check}
// RUN: sed 's/layout{IdentityLayoutMap}//' %s > %t.mlir
// RUN: heddle check %t.mlir --target gfx1201 %{check}
// RUN: sed 's/boundaries = true/boundaries = false/' %s > %t.mlir
// RUN: heddle check %t.mlir --target sm_90a %{check}
// CHECK: kernel, simulated on 4 multiprocessors: all 777 elements are

// RUN: heddle compile %s --target gfx942 -o %t.bundle
// RUN: FileCheck %s --check-prefix=ABI < %t.bundle/manifest.json
// ABI-COUNT-3: "role": "input"
// ABI:         "role": "output"
// ABI-NOT:     "role"

func.func @f(%a: tensor<37x?xf32>, %b: tensor<?x21xf32>, %start: f32) -> tensor<37x21xf32> {
  %empty = tensor.empty() : tensor<37x21xf32>
  %init = linalg.fill ins(%start : f32) outs(%empty : tensor<37x21xf32>) -> tensor<37x21xf32>
  %sum = linalg.matmul ins(%a, %b : tensor<37x?xf32>, tensor<?x21xf32>) outs(%init : tensor<37x21xf32>) -> tensor<37x21xf32>
  %r = linalg.tanh ins(%sum : tensor<37x21xf32>) outs(%sum : tensor<37x21xf32>) -> tensor<37x21xf32>
  return %r : tensor<37x21xf32>
}

!op = !transform.any_op
transform.named_sequence @__transform_main(%root: !op {transform.consumed}) {
  %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
  %block, %grid = transform.structured.tile_using_forall %mm tile_sizes [16, 16] (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!op) -> (!op, !op)
  %thread, %threads = transform.structured.tile_using_forall %block num_threads [4, 8] (mapping = [#gpu.thread<y>, #gpu.thread<x>]) : (!op) -> (!op, !op)
  %module = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root {bufferize_function_boundaries = true} : (!op) -> !op
  %f = transform.structured.match ops{["func.func"]} in %module : (!op) -> !op
  %launch = transform.gpu.map_forall_to_blocks %f generate_gpu_launch : (!op) -> !op
  %mapped = transform.gpu.map_nested_forall_to_threads %launch block_dims = [16, 4, 1] : (!op) -> !op
  transform.yield
}
