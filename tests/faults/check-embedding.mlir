// The ids of a lookup are drawn in range.
// RUN: heddle run %s --target sm_90a --device sim
// RUN: heddle check %s --target sm_90a | FileCheck %s
// CHECK: i64[16] from 0 to 99
// CHECK: all 128 elements are exact
func.func @f(%a0: tensor<100x8xf32>, %a1: tensor<16xi64>) -> (tensor<16x8xf32>) {
  %v1 = tensor.empty() : tensor<16x8xf32>
  %v2 = linalg.generic {indexing_maps = [affine_map<(m,n) -> (m)>, affine_map<(m,n) -> (m,n)>], iterator_types = ["parallel", "parallel"]}
      ins(%a1 : tensor<16xi64>) outs(%v1 : tensor<16x8xf32>) {
  ^bb0(%x0: i64, %o: f32):
    %i = arith.index_cast %x0 : i64 to index
    %j = linalg.index 1 : index
    %r = tensor.extract %a0[%i, %j] : tensor<100x8xf32>
    linalg.yield %r : f32
  } -> tensor<16x8xf32>
  return %v2 : tensor<16x8xf32>
}
