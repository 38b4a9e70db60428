// A product of 4x2 tiles, as the builder would leave it. A test fills in the words in capitals.

#a = #tile.view<buffer 0 of f16, sizes () -> (256, 256), strides () -> (256, 1), offset () -> (0)>
#b = #tile.view<buffer 1 of f16, sizes () -> (256, 128), strides () -> (128, 1), offset () -> (0)>
#c = #tile.view<buffer 2 of f32, sizes () -> (256, 128), strides () -> (128, 1), offset () -> (0)>
#d = #tile.view<buffer 3 of f32, sizes () -> (256, 128), strides () -> (128, 1), offset () -> (0)>
#here = loc(unknown)
#copy = #tile.copy<engine = #tile.tma, step = #here>
#mma = #tile.mma<instruction = #tile.wgmma, rows = 4, columns = 1, depth = 64, step = #here>
#persist = #tile.persist<group = 2, step = #here>
#cluster = #tile.cluster<rows = 2, columns = 1, step = #here>
#stream = #tile.stream<step = #here>
#fetch = #tile.fetch<step = #here>
#overlap = #tile.overlap<step = #here>
#alternate = #tile.alternate<step = #here>
#stage = #tile.stage<engine = #tile.tma, step = #here>
#specialize = #tile.specialize<step = #here>
#pipeline = #tile.pipeline<stages = 3, step = #here>
!shared = !tile.shared<64x64xf16, minor 1>
!input = !tile.global<64x64xf16>
!output = !tile.global<64x64xf32>
!sum = tensor<64x64xf32>

module attributes {tile.target = "sm_90a"} {
  tile.kernel @k clusters affine_map<() -> (8)> attributes {GRID
      tile.block = #tile.block<rows = 64, columns = 64, rowLoop = 0, columnLoop = 1, step = #here>} {
    %as = tile.alloc : !tile.slots<1 of !shared>
    %bs = tile.alloc : !tile.slots<1 of !shared>
    %block = gpu.block_id x
    %m, %n = tile.coords %block in affine_map<() -> (4, 2)> group 1 : index, index
    %row = affine.apply affine_map<(m) -> (m * 64)>(%m)
    %column = affine.apply affine_map<(n) -> (n * 64)>(%n)
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    %c256 = arith.constant 256 : index
    %zeros = tile.map {
    ^bb0(%i: index, %j: index):
      %zero = arith.constant 0.0 : f32
      tile.yield %zero : f32
    } : () -> !sum
    %product = scf.for %k = %c0 to %c256 step %c64 iter_args(%sum = %zeros) -> !sum {
      %a_from = tile.window #a[%row, %k] in_bounds [true, true] : !input
      %a = tile.slot %as[%c0] : !tile.slots<1 of !shared>
      tile.copy %a_from to %a {choice = #copy} : !input -> !shared
      %b_from = tile.window #b[%k, %column] in_bounds [true, true] : !input
      %b = tile.slot %bs[%c0] : !tile.slots<1 of !shared>
      tile.copy %b_from to %b {choice = #copy} : !input -> !shared
      %next = tile.mma %a, %b, %sum {choice = #mma} : !shared, !shared, !sum
      scf.yield %next : !sum
    } {LOOP}
    %c = tile.window #c[%row, %column] in_bounds [true, true] : !output
    %addend = tile.load %c : !output -> !sum
    %result = tile.map %product, %addend {
    ^bb0(%i: index, %j: index, %x: f32, %y: f32):
      %z = arith.addf %x, %y : f32
      tile.yield %z : f32
    } : (!sum, !sum) -> !sum
    %d = tile.window #d[%row, %column] in_bounds [true, true] : !output
    tile.store %result to %d : !sum -> !output
  }
}
