// RUN: heddle-opt %s --heddle-normalize | FileCheck %s
// RUN: heddle-opt %s --heddle-normalize | heddle-opt > %t.once
// RUN: heddle-opt %t.once --heddle-normalize | diff - %t.once

// Where a sum of narrow floats is rounded. tests/exports/accuracy.test has the numbers.
#all = affine_map<(i, k) -> (i, k)>
#row = affine_map<(i, k) -> (i)>
#each = affine_map<(i) -> (i)>

// The term keeps its own rounding, and the maximum its type.
// CHECK-LABEL: @masked_beside_a_maximum
// CHECK:       ^bb0(%{{.*}}: f16, %{{.*}}: f32, %{{.*}}: f16):
// CHECK:         math.exp {{.*}} : f16
// CHECK:         arith.subf {{.*}} : f32
// CHECK:         arith.select {{.*}} : f32
// CHECK:         arith.maximumf {{.*}} : f16
// CHECK:       arith.truncf {{.*}} : f32 to f16
func.func @masked_beside_a_maximum(%x: tensor<4x?xf16>, %y: tensor<4xf16>) -> (tensor<4xf16>, tensor<4xf16>) {
  %r:2 = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<4x?xf16>) outs(%y, %y : tensor<4xf16>, tensor<4xf16>) {
  ^bb0(%v: f16, %sum: f16, %most: f16):
    %isNumber = arith.cmpf ord, %v, %v : f16
    %e = math.exp %v : f16
    %less = arith.subf %sum, %e : f16
    %next = arith.select %isNumber, %less, %sum : f16
    %max = arith.maximumf %v, %most : f16
    linalg.yield %next, %max : f16, f16
  } -> (tensor<4xf16>, tensor<4xf16>)
  return %r#0, %r#1 : tensor<4xf16>, tensor<4xf16>
}

// CHECK-LABEL: @rounds_at_every_turn
// CHECK:       ^bb0(%[[V:.*]]: f32, %[[SUM:.*]]: f32):
// CHECK-NEXT:    %[[NEXT:.*]] = arith.addf %[[SUM]], %[[V]]
// CHECK-NEXT:    linalg.yield %[[NEXT]]
func.func @rounds_at_every_turn(%x: tensor<4x8xf32>, %y: tensor<4xbf16>) -> tensor<4xbf16> {
  %r = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<4x8xf32>) outs(%y : tensor<4xbf16>) {
  ^bb0(%v: f32, %sum: bf16):
    %wide = arith.extf %sum : bf16 to f32
    %next = arith.addf %wide, %v : f32
    %narrow = arith.truncf %next : f32 to bf16
    linalg.yield %narrow : bf16
  } -> tensor<4xbf16>
  return %r : tensor<4xbf16>
}

// CHECK-LABEL: @followed_through_a_reshape
// CHECK:       linalg.reduce {{.*}} outs(%{{.*}} : tensor<?xf32>)
// CHECK:       tensor.expand_shape {{.*}} into tensor<?x1xf32>
// CHECK:       arith.divf {{.*}} : f32
// CHECK:       linalg.sqrt ins(%{{.*}} : tensor<?x1xf32>)
// CHECK:       arith.truncf {{.*}} : f32 to f16
func.func @followed_through_a_reshape(%x: tensor<?x8xf16>, %y: tensor<?xf16>, %n: tensor<?x1xf16>) -> tensor<?x1xf16> {
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<?x8xf16>) outs(%y : tensor<?xf16>) dimensions = [1]
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %sum, %c0 : tensor<?xf16>
  %kept = tensor.expand_shape %sum [[0, 1]] output_shape [%rows, 1] : tensor<?xf16> into tensor<?x1xf16>
  %mean = linalg.div ins(%kept, %n : tensor<?x1xf16>, tensor<?x1xf16>) outs(%kept : tensor<?x1xf16>) -> tensor<?x1xf16>
  %root = linalg.sqrt ins(%mean : tensor<?x1xf16>) outs(%n : tensor<?x1xf16>) -> tensor<?x1xf16>
  return %root : tensor<?x1xf16>
}

// A sum that is needed as it is, or is broadcast, is rounded at once, for all its readers.
// CHECK-LABEL: @also_returned
// CHECK:       arith.truncf {{.*}} : f32 to f16
// CHECK:       linalg.sqrt ins(%{{.*}} : tensor<4xf16>)
func.func @also_returned(%x: tensor<4x8xf16>, %y: tensor<4xf16>) -> (tensor<4xf16>, tensor<4xf16>) {
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<4x8xf16>) outs(%y : tensor<4xf16>) dimensions = [1]
  %root = linalg.sqrt ins(%sum : tensor<4xf16>) outs(%y : tensor<4xf16>) -> tensor<4xf16>
  return %sum, %root : tensor<4xf16>, tensor<4xf16>
}

// CHECK-LABEL: @broadcast
// CHECK:       arith.truncf {{.*}} : f32 to f16
// CHECK:       arith.divf {{.*}} : f16
func.func @broadcast(%x: tensor<4x8xf16>, %y: tensor<4xf16>) -> tensor<4x8xf16> {
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<4x8xf16>) outs(%y : tensor<4xf16>) dimensions = [1]
  %r = linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%sum : tensor<4xf16>) outs(%x : tensor<4x8xf16>) {
  ^bb0(%total: f16, %v: f16):
    %share = arith.divf %v, %total : f16
    linalg.yield %share : f16
  } -> tensor<4x8xf16>
  return %r : tensor<4x8xf16>
}

// CHECK-LABEL: @truncation_stays
// CHECK:       %[[COARSE:.*]] = arith.truncf %{{.*}} to f8E5M2
// CHECK-NEXT:  %[[BACK:.*]] = arith.extf %[[COARSE]] : f8E5M2 to f16
// CHECK-NEXT:  arith.mulf %[[BACK]], %[[BACK]] : f16
func.func @truncation_stays(%x: tensor<4x8xf16>, %y: tensor<4xf16>) -> tensor<4xf16> {
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<4x8xf16>) outs(%y : tensor<4xf16>) dimensions = [1]
  %r = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%sum : tensor<4xf16>) outs(%y : tensor<4xf16>) {
  ^bb0(%total: f16, %old: f16):
    %coarse = arith.truncf %total : f16 to f8E5M2
    %back = arith.extf %coarse : f8E5M2 to f16
    %square = arith.mulf %back, %back : f16
    linalg.yield %square : f16
  } -> tensor<4xf16>
  return %r : tensor<4xf16>
}

// A product that is the input of a contraction is no term, and stays fit for the matrix unit.
// CHECK-LABEL: @scaled_input
// CHECK:       linalg.mul {{.*}} -> tensor<8x8xf16>
// CHECK:       linalg.matmul ins(%{{.*}} : tensor<8x8xf16>, tensor<8x8xf16>) outs(%{{.*}} : tensor<8x8xf32>)
func.func @scaled_input(%x: tensor<8x8xf16>, %y: tensor<8x8xf16>) -> tensor<8x8xf16> {
  %scaled = linalg.mul ins(%x, %y : tensor<8x8xf16>, tensor<8x8xf16>) outs(%y : tensor<8x8xf16>) -> tensor<8x8xf16>
  %r = linalg.matmul ins(%scaled, %y : tensor<8x8xf16>, tensor<8x8xf16>) outs(%y : tensor<8x8xf16>) -> tensor<8x8xf16>
  return %r : tensor<8x8xf16>
}

// CHECK-LABEL: @temporary_buffer
// CHECK:       linalg.reduce {{.*}} outs(%[[SUM:.*]] : memref<4xf32>)
// CHECK:       linalg.sqrt ins(%[[SUM]] : memref<4xf32>) outs(%[[ROOT:.*]] : memref<4xf32>)
// CHECK-NEXT:  linalg.generic {{.*}} ins(%[[ROOT]] : {{.*}}) outs(%arg2 :
// CHECK-DAG:   memref.dealloc %[[SUM]]
// CHECK-DAG:   memref.dealloc %[[ROOT]]
func.func @temporary_buffer(%x: memref<4x8xf16>, %start: memref<4xf16>, %y: memref<4xf16>) {
  %sum = memref.alloc() : memref<4xf16>
  memref.copy %start, %sum : memref<4xf16> to memref<4xf16>
  linalg.reduce { arith.addf } ins(%x : memref<4x8xf16>) outs(%sum : memref<4xf16>) dimensions = [1]
  linalg.sqrt ins(%sum : memref<4xf16>) outs(%y : memref<4xf16>)
  memref.dealloc %sum : memref<4xf16>
  return
}
