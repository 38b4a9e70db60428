// RUN: heddle-opt %s --tile-exchange --tile-barriers | FileCheck %s
// RUN: heddle-opt %s --tile-exchange --tile-barriers --tile-shared --tile-sync --tile-distribute \
// RUN:   | FileCheck %s --check-prefix=LANES --implicit-check-not=gpu.shuffle

#in = #tile.view<buffer 0 of f32, sizes () -> (8, 256), strides () -> (256, 1), offset () -> (0)>
#out = #tile.view<buffer 1 of f32, sizes () -> (8, 1), strides () -> (1, 1), offset () -> (0)>
#short = #tile.layout<element = [(4, 1, 1)], thread = [(8, 1, 4), (8, 0, 1)]>
#each_row = #tile.layout<element = [], thread = [(8, 0, 0), (8, 0, 1)]>
#long = #tile.layout<element = [(4, 1, 1)], thread = [(64, 1, 4)]>
#everywhere = #tile.layout<element = [], thread = []>

module attributes {tile.target = "sm_80"} {
  // Eight lanes have a row, so three shuffles reduce it, with no memory.
  // CHECK-LABEL:   @short_rows
  // CHECK-NOT:     tile.alloc
  // CHECK-NOT:     tile.barrier
  // LANES-LABEL:   @short_rows
  // LANES-COUNT-3: gpu.shuffle xor
  tile.kernel @short_rows clusters affine_map<() -> (1)> attributes {index_bits = 32, threads = 64} {
    %c0 = arith.constant 0 : index
    %in = tile.window #in[%c0, %c0] in_bounds [true, true] : !tile.global<8x32xf32>
    %x = tile.load %in : !tile.global<8x32xf32> -> tensor<8x32xf32, #short>
    %sums = tile.reduce %x along 1 {
    ^bb0(%a: f32, %b: f32):
      %sum = arith.addf %a, %b : f32
      tile.yield %sum : f32
    } : (tensor<8x32xf32, #short>) -> tensor<8x1xf32, #each_row>
    %out = tile.window #out[%c0, %c0] in_bounds [true, true] : !tile.global<8x1xf32>
    tile.store %sums to %out : tensor<8x1xf32, #each_row> -> !tile.global<8x1xf32>
  }

  // Two warps have the row. Each reduces its half, and they meet in shared memory.
  // CHECK-LABEL:   @long_row
  // CHECK:         {in_warps} {{.*}} -> tensor<1x2xf32
  // CHECK:         tile.store {{.*}} -> !tile.shared<1x2xf32
  // CHECK-NEXT:    tile.barrier
  // CHECK-NEXT:    tile.load {{.*}} !tile.shared<1x2xf32
  // CHECK-NEXT:    tile.reduce
  // LANES-LABEL:   @long_row
  // LANES-COUNT-5: gpu.shuffle xor
  tile.kernel @long_row clusters affine_map<() -> (1)> attributes {index_bits = 32, threads = 64} {
    %c0 = arith.constant 0 : index
    %in = tile.window #in[%c0, %c0] in_bounds [true, true] : !tile.global<1x256xf32>
    %x = tile.load %in : !tile.global<1x256xf32> -> tensor<1x256xf32, #long>
    %sums = tile.reduce %x along 1 {
    ^bb0(%a: f32, %b: f32):
      %sum = arith.addf %a, %b : f32
      tile.yield %sum : f32
    } : (tensor<1x256xf32, #long>) -> tensor<1x1xf32, #everywhere>
    %out = tile.window #out[%c0, %c0] in_bounds [true, true] : !tile.global<1x1xf32>
    tile.store %sums to %out : tensor<1x1xf32, #everywhere> -> !tile.global<1x1xf32>
  }
}
