// With test-convergence, the pass fails if a pattern goes on reporting changes.
// RUN: heddle-opt %s --canonicalize="test-convergence max-iterations=3" | FileCheck %s

// CHECK-LABEL: func @one_row
// CHECK:         %[[ZERO:.*]] = arith.constant 0 : index
// CHECK:         %[[COORDS:.*]]:3 = tile.coords
// CHECK:         return %[[COORDS]]#0, %[[ZERO]], %[[COORDS]]#2
func.func @one_row(%i: index) -> (index, index, index) {
  %batch, %row, %column = tile.coords %i in affine_map<() -> (3, 1, 5)> group 2 : index, index, index
  return %batch, %row, %column : index, index, index
}

// CHECK-LABEL: func @one_tile
// CHECK-NEXT:    %[[ZERO:.*]] = arith.constant 0 : index
// CHECK-NEXT:    return %[[ZERO]], %[[ZERO]]
func.func @one_tile(%i: index) -> (index, index) {
  %row, %column = tile.coords %i in affine_map<() -> (1, 1)> group 1 : index, index
  return %row, %column : index, index
}

// CHECK-LABEL: func @dynamic
// CHECK-NEXT:    %[[COORDS:.*]]:2 = tile.coords
// CHECK-NEXT:    return %[[COORDS]]#0, %[[COORDS]]#1
func.func @dynamic(%i: index) -> (index, index) {
  %row, %column = tile.coords %i in affine_map<()[s0, s1] -> (s1, 2)> group 1 : index, index
  return %row, %column : index, index
}
