// An operand's sizes are checked at launch, also where one of its indices is no loop.
// RUN: heddle run %s --target sm_80 --device sim --shape 4x8 --shape 4x1 --shape 1x2
// RUN: not heddle run %s --target sm_80 --device sim --shape 4x8 --shape 3x1 --shape 1x2 2>&1 | FileCheck %s
// CHECK: error: {{.*}}3
// RUN: not heddle run %s --target sm_80 --device sim --shape 4x8 --shape 4x1 --shape 0x2 2>&1 | FileCheck %s --check-prefix=EMPTY
// EMPTY: error: {{.*}}must read within its operands
#each = affine_map<(m, n) -> (m, n)>
func.func @f(%x: tensor<?x8xf32>, %scale: tensor<?x1xf32>, %table: tensor<?x2xf32>) -> tensor<?x8xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(m, n) -> (m, 0)>, #each], iterator_types = ["parallel", "parallel"]}
      ins(%scale : tensor<?x1xf32>) outs(%x : tensor<?x8xf32>) {
  ^bb0(%s: f32, %old: f32):
    %zero = arith.constant 0 : index
    %isLow = arith.cmpf olt, %s, %old : f32
    %column = arith.index_castui %isLow : i1 to index
    %factor = tensor.extract %table[%zero, %column] : tensor<?x2xf32>
    %new = arith.mulf %factor, %old : f32
    linalg.yield %new : f32
  } -> tensor<?x8xf32>
  return %r : tensor<?x8xf32>
}
