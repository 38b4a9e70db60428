// RUN: heddle apply %s | FileCheck %s

#id = affine_map<(i, j) -> (i, j)>

// CHECK-LABEL: @identity
// CHECK-NEXT:    return %arg0
func.func @identity(%x: tensor<1x?xf32>) -> tensor<1x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %n = tensor.dim %x, %c1 : tensor<1x?xf32>
  %wide = arith.index_cast %n : index to i64
  %isSize = arith.cmpi sge, %wide, %zero : i64
  cf.assert %isSize, "negative"
  %m = arith.index_cast %wide : i64 to index
  %empty = tensor.empty(%m) : tensor<1x?xf32>
  %r = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel", "parallel"]} outs(%empty : tensor<1x?xf32>) {
  ^bb0(%out: f32):
    %j = linalg.index 1 : index
    %isOne = arith.cmpi eq, %n, %c1 : index
    %at = arith.select %isOne, %c0, %j : index
    %v = tensor.extract %x[%c0, %at] : tensor<1x?xf32>
    linalg.yield %v : f32
  } -> tensor<1x?xf32>
  return %r : tensor<1x?xf32>
}

// Of the two that are read, only %y is known to have the result's rows.
// CHECK-LABEL: @asserted
// CHECK:         cf.assert {{.*}} "rows"
// CHECK-NOT:     cf.assert
// CHECK:         linalg.generic {{.*}} ins(%arg1 : tensor<?x1xf32>) outs
// CHECK-NOT:       tensor.extract %arg1
// CHECK:           tensor.extract %arg2
func.func @asserted(%x: tensor<?x8xf32>, %y: tensor<?x1xf32>, %z: tensor<?xf32>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?x8xf32>
  %m = tensor.dim %y, %c0 : tensor<?x1xf32>
  %k = tensor.dim %z, %c0 : tensor<?xf32>
  %same = arith.cmpi eq, %m, %n : index
  cf.assert %same, "rows"
  cf.assert %same, "rows again"
  %r = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel", "parallel"]} outs(%x : tensor<?x8xf32>) {
  ^bb0(%out: f32):
    %i = linalg.index 0 : index
    %yIsOne = arith.cmpi eq, %m, %c1 : index
    %inY = arith.select %yIsOne, %c0, %i : index
    %v = tensor.extract %y[%inY, %c0] : tensor<?x1xf32>
    %zIsOne = arith.cmpi eq, %k, %c1 : index
    %inZ = arith.select %zIsOne, %c0, %i : index
    %w = tensor.extract %z[%inZ] : tensor<?xf32>
    %s = arith.addf %v, %w : f32
    linalg.yield %s : f32
  } -> tensor<?x8xf32>
  return %r : tensor<?x8xf32>
}

// `x.view(t, -1, 16)`
// CHECK-LABEL: @view
// CHECK-NEXT:    arith.constant 0
// CHECK-NEXT:    %[[T:.*]] = tensor.dim %arg0
// CHECK-NEXT:    tensor.expand_shape %arg0 {{\[}}[0], [1, 2]] output_shape [%[[T]], 4, 16]
// CHECK-NEXT:    return
func.func @view(%x: tensor<?x64xf32>) -> tensor<?x4x16xf32> {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : i64
  %c64 = arith.constant 64 : i64
  %n = tensor.dim %x, %c0 : tensor<?x64xf32>
  %t = arith.index_cast %n : index to i64
  %all = arith.muli %t, %c64 : i64
  %others = arith.muli %c16, %t : i64
  %heads = arith.divsi %all, %others : i64
  %shape = tensor.from_elements %t, %heads, %c16 : tensor<3xi64>
  %r = tensor.reshape %x(%shape) : (tensor<?x64xf32>, tensor<3xi64>) -> tensor<?x4x16xf32>
  return %r : tensor<?x4x16xf32>
}

// CHECK-LABEL: @by_hand
// CHECK-COUNT-2: arith.constant 0
// CHECK:         linalg.abs
// CHECK-NEXT:    tensor.dim %0
func.func @by_hand(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %spare = arith.constant 0 : index
  %y = linalg.abs ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  %n = tensor.dim %y, %c0 : tensor<?xf32>
  %empty = tensor.empty(%n) : tensor<?xf32>
  %r = linalg.exp ins(%y : tensor<?xf32>) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}
