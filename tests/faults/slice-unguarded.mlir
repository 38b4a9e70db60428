// The launcher takes 16 rows of a table of 16, and refuses 17.
// RUN: heddle run %s --target sm_90a --device sim --shape 16x8
// RUN: not heddle run %s --target sm_90a --device sim --shape 17x8 2>&1 | FileCheck %s
// CHECK: error: {{.*}}slice
func.func @f(%a0: tensor<?x8xf32>, %a1: tensor<16x8xf32>) -> (tensor<?x8xf32>) {
  %v1 = arith.constant 0 : index
  %v2 = tensor.dim %a0, %v1 : tensor<?x8xf32>
  %v3 = tensor.extract_slice %a1[0, 0] [%v2, 8] [1, 1] : tensor<16x8xf32> to tensor<?x8xf32>
  %v4 = tensor.empty(%v2) : tensor<?x8xf32>
  %v5 = linalg.add  ins(%a0, %v3 : tensor<?x8xf32>, tensor<?x8xf32>) outs(%v4 : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %v5 : tensor<?x8xf32>
}
