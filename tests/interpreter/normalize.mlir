// RUN: heddle-opt %s --heddle-normalize | FileCheck %s
// RUN: heddle apply %s | FileCheck %s

// It reaches a fixed point, and heddle-opt does nothing unasked.
// RUN: heddle-opt %s --heddle-normalize | heddle-opt > %t.once
// RUN: heddle-opt %t.once --heddle-normalize | diff - %t.once
// RUN: heddle-opt %s | FileCheck %s --check-prefix=UNASKED
// UNASKED-LABEL: @filled
// UNASKED:         linalg.matmul {{.*}} -> tensor<4x6xf16>

// CHECK-LABEL: @filled
// CHECK-NEXT:    %[[ZERO:.*]] = arith.constant 0.0{{.*}} : f32
// CHECK-NEXT:    %[[EMPTY:.*]] = tensor.empty() : tensor<4x6xf32>
// CHECK-NEXT:    %[[INIT:.*]] = linalg.fill ins(%[[ZERO]] : f32) outs(%[[EMPTY]]
// CHECK-NEXT:    %[[SUM:.*]] = linalg.matmul {{.*}} outs(%[[INIT]] : tensor<4x6xf32>)
// CHECK-NEXT:    tensor.empty() : tensor<4x6xf16>
// CHECK-NEXT:    %[[ROUNDED:.*]] = linalg.generic {{.*}} ins(%[[SUM]] :
// CHECK:           arith.truncf %{{.*}} : f32 to f16
// CHECK:         return %[[ROUNDED]]
func.func @filled(%a: tensor<4x8xf16>, %b: tensor<8x6xf16>) -> tensor<4x6xf16> {
  %zero = arith.constant 0.0 : f16
  %empty = tensor.empty() : tensor<4x6xf16>
  %init = linalg.fill ins(%zero : f16) outs(%empty : tensor<4x6xf16>) -> tensor<4x6xf16>
  %r = linalg.matmul ins(%a, %b : tensor<4x8xf16>, tensor<8x6xf16>) outs(%init : tensor<4x6xf16>) -> tensor<4x6xf16>
  return %r : tensor<4x6xf16>
}

// CHECK-LABEL: @accumulating
// CHECK:         %[[INIT:.*]] = linalg.generic {{.*}} ins(%arg2 : tensor<?xbf16>)
// CHECK:           arith.extf %{{.*}} : bf16 to f32
// CHECK:         linalg.generic {{.*}} outs(%[[INIT]] : tensor<?xf32>)
// CHECK-NEXT:    ^bb0(%[[X:.*]]: f8E5M2, %[[Y:.*]]: bf16, %[[ACC:.*]]: f32):
// CHECK-NEXT:      %[[WIDE_X:.*]] = arith.extf %[[X]] : f8E5M2 to f32
// CHECK-NEXT:      %[[WIDE_Y:.*]] = arith.extf %[[Y]] : bf16 to f32
// CHECK-NEXT:      %[[PRODUCT:.*]] = arith.mulf %[[WIDE_X]], %[[WIDE_Y]] : f32
// CHECK-NEXT:      arith.addf %[[PRODUCT]], %[[ACC]] : f32
// CHECK:         arith.truncf %{{.*}} : f32 to bf16
func.func @accumulating(%a: tensor<?x8xf8E5M2>, %b: tensor<8xbf16>, %c: tensor<?xbf16>) -> tensor<?xbf16> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (k)>, affine_map<(m, k) -> (m)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%a, %b : tensor<?x8xf8E5M2>, tensor<8xbf16>) outs(%c : tensor<?xbf16>) {
  ^bb0(%x: f8E5M2, %y: bf16, %acc: bf16):
    %wide = arith.extf %x : f8E5M2 to bf16
    %product = arith.mulf %wide, %y : bf16
    %sum = arith.addf %product, %acc : bf16
    linalg.yield %sum : bf16
  } -> tensor<?xbf16>
  return %r : tensor<?xbf16>
}

// A named op rounds its inputs to the accumulator's type, and still must.
// CHECK-LABEL: @rounds_inputs
// CHECK:         ^bb0(%[[X:.*]]: f32, %{{.*}}: f32, %{{.*}}: f32):
// CHECK-NEXT:      %[[NARROW:.*]] = arith.truncf %[[X]] : f32 to f16
// CHECK:           arith.extf %[[NARROW]] : f16 to f32
// CHECK:           arith.mulf {{.*}} : f32
func.func @rounds_inputs(%a: tensor<4x8xf32>, %b: tensor<8x6xf32>, %c: tensor<4x6xf16>) -> tensor<4x6xf16> {
  %r = linalg.matmul ins(%a, %b : tensor<4x8xf32>, tensor<8x6xf32>) outs(%c : tensor<4x6xf16>) -> tensor<4x6xf16>
  return %r : tensor<4x6xf16>
}

// CHECK-LABEL: @buffers
// CHECK-NEXT:    %[[SUM:.*]] = memref.alloc() : memref<4x6xf32>
// CHECK-NEXT:    linalg.generic {{.*}} ins(%arg2 : {{.*}}) outs(%[[SUM]] :
// CHECK:         linalg.matmul {{.*}} outs(%[[SUM]] :
// CHECK-NEXT:    linalg.generic {{.*}} ins(%[[SUM]] : {{.*}}) outs(%arg2 :
// CHECK:         memref.dealloc %[[SUM]]
func.func @buffers(%a: memref<4x8xf16>, %b: memref<8x6xf16>, %c: memref<4x6xf16>) {
  linalg.matmul ins(%a, %b : memref<4x8xf16>, memref<8x6xf16>) outs(%c : memref<4x6xf16>)
  return
}

// CHECK-LABEL: @unchanged
// CHECK-NEXT:    linalg.matmul {{.*}} -> tensor<4x6xi8>
// CHECK-NEXT:    linalg.reduce
// CHECK-NOT:     f32
// CHECK:         return
func.func @unchanged(%a: tensor<4x8xi8>, %b: tensor<8x6xi8>, %c: tensor<4x6xi8>,
                     %x: tensor<8xf16>, %y: tensor<f16>) -> (tensor<4x6xi8>, tensor<f16>) {
  %r = linalg.matmul ins(%a, %b : tensor<4x8xi8>, tensor<8x6xi8>) outs(%c : tensor<4x6xi8>) -> tensor<4x6xi8>
  %s = linalg.reduce { arith.maximumf } ins(%x : tensor<8xf16>) outs(%y : tensor<f16>) dimensions = [0]
  return %r, %s : tensor<4x6xi8>, tensor<f16>
}

// CHECK-LABEL: @no_k
// CHECK-NEXT:    return %arg2
func.func @no_k(%a: tensor<4x0xf16>, %b: tensor<0x6xf16>, %c: tensor<4x6xf16>) -> tensor<4x6xf16> {
  %r = linalg.matmul ins(%a, %b : tensor<4x0xf16>, tensor<0x6xf16>) outs(%c : tensor<4x6xf16>) -> tensor<4x6xf16>
  return %r : tensor<4x6xf16>
}

// CHECK-LABEL: @no_rows
// CHECK-NEXT:    return
func.func @no_rows(%a: memref<0x8xf32>, %b: memref<8x6xf32>, %c: memref<0x6xf32>) {
  linalg.matmul ins(%a, %b : memref<0x8xf32>, memref<8x6xf32>) outs(%c : memref<0x6xf32>)
  return
}

// CHECK-LABEL: @whole_tensors
// CHECK:         %[[EMPTY:.*]] = tensor.empty(%{{.*}}) : tensor<?xf32>
// CHECK-NEXT:    %[[E:.*]] = linalg.generic {{.*}} ins(%arg0 : {{.*}}) outs(%[[EMPTY]] :
// CHECK:           math.exp %{{.*}} : f32
// CHECK:         linalg.generic {{.*}} ins(%[[E]] :
// CHECK:           arith.truncf %{{.*}} : f32 to f16
func.func @whole_tensors(%x: tensor<?xf32>) -> tensor<?xf16> {
  %e = math.exp %x : tensor<?xf32>
  %r = arith.truncf %e : tensor<?xf32> to tensor<?xf16>
  return %r : tensor<?xf16>
}

// CHECK-NOT:   @seed
ml_program.global private mutable @seed(dense<0> : tensor<i64>) : tensor<i64>

// CHECK-LABEL: @unused_position
// CHECK-NOT:     i64
// CHECK:         arith.maximumf
// CHECK-NEXT:    linalg.yield
func.func @unused_position(%x: tensor<8xf32>, %least: tensor<f32>) -> tensor<f32> {
  %zero = arith.constant 0 : i64
  %empty = tensor.empty() : tensor<i64>
  %first = linalg.fill ins(%zero : i64) outs(%empty : tensor<i64>) -> tensor<i64>
  %r:2 = linalg.generic {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> ()>, affine_map<(k) -> ()>],
                         iterator_types = ["reduction"]}
      ins(%x : tensor<8xf32>) outs(%least, %first : tensor<f32>, tensor<i64>) {
  ^bb0(%v: f32, %most: f32, %at: i64):
    %k = linalg.index 0 : index
    %here = arith.index_cast %k : index to i64
    %max = arith.maximumf %v, %most : f32
    %wins = arith.cmpf ogt, %v, %most : f32
    %where = arith.select %wins, %here, %at : i64
    linalg.yield %max, %where : f32, i64
  } -> (tensor<f32>, tensor<i64>)
  return %r#0 : tensor<f32>
}
