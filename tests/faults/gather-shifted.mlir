// A loop's index, shifted, may reach the table's last element but no further.
// RUN: heddle run %s --target sm_80 --device sim --shape 9
// RUN: not heddle run %s --target sm_80 --device sim --shape 8 2>&1 | FileCheck %s
// CHECK: an index is out of range
func.func @f(%table: tensor<?xf32>) -> tensor<5xf32> {
  %four = arith.constant 4 : index
  %empty = tensor.empty() : tensor<5xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%empty : tensor<5xf32>) {
  ^bb0(%unused: f32):
    %i = linalg.index 0 : index
    %row = arith.addi %i, %four : index
    %x = tensor.extract %table[%row] : tensor<?xf32>
    linalg.yield %x : f32
  } -> tensor<5xf32>
  return %r : tensor<5xf32>
}
