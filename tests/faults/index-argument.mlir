// One row of a cache is written.
// RUN: heddle run %s --target sm_90a --device sim
// RUN: %python %S/Inputs/values.py %s
func.func @f(%a0: tensor<16x8xf32>, %a1: tensor<1x8xf32>, %a2: index) -> (tensor<16x8xf32>) {
  %v1 = tensor.insert_slice %a1 into %a0[%a2, 0] [1, 8] [1, 1] : tensor<1x8xf32> into tensor<16x8xf32>
  return %v1 : tensor<16x8xf32>
}
