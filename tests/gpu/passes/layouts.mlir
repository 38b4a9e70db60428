// RUN: heddle-opt %s --tile-layouts | FileCheck %s --implicit-check-not=tile.convert

// A store takes 16 bytes at a time along its view's runs, and what it is computed from follows.
// A load whose runs go the other way keeps them, and is converted.

// CHECK: #[[ALONG:layout[0-9]*]] = #tile.layout<element = [(8, 1, 1)
// CHECK: #[[DOWN:layout[0-9]*]] = #tile.layout<element = [({{[48]}}, 0, 1)
// CHECK: tile.load {{.*}} -> tensor<64x64xf16, #[[ALONG]]>
// CHECK: tile.load {{.*}} -> tensor<64x64xf16, #[[DOWN]]>
// CHECK: tile.convert {{.*}} -> tensor<64x64xf16, #[[ALONG]]>
// CHECK: tile.store {{.*}} tensor<64x64xf16, #[[ALONG]]>

#in = #tile.view<buffer 0 of f16, sizes () -> (64, 64), strides () -> (64, 1), offset () -> (0)>
#out = #tile.view<buffer 1 of f16, sizes () -> (64, 64), strides () -> (64, 1), offset () -> (0)>
#turned = #tile.view<buffer 2 of f16, sizes () -> (64, 64), strides () -> (1, 64), offset () -> (0)>
!place = !tile.global<64x64xf16>
!tile = tensor<64x64xf16>

module attributes {tile.target = "sm_80"} {
  tile.kernel @k clusters affine_map<() -> (1)> attributes {
      tile.block = #tile.block<rows = 64, columns = 64, rowLoop = 0, columnLoop = 1, step = loc(unknown)>} {
    %c0 = arith.constant 0 : index
    %in = tile.window #in[%c0, %c0] in_bounds [true, true] : !place
    %x = tile.load %in : !place -> !tile
    %turned = tile.window #turned[%c0, %c0] in_bounds [true, true] : !place
    %y = tile.load %turned : !place -> !tile
    %sum = tile.map %x, %y {
    ^bb0(%row: index, %column: index, %a: f16, %b: f16):
      %c = arith.addf %a, %b : f16
      tile.yield %c : f16
    } : (!tile, !tile) -> !tile
    %out = tile.window #out[%c0, %c0] in_bounds [true, true] : !place
    tile.store %sum to %out : !tile -> !place
  }
}
