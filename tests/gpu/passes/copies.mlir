// One loop of copies, taken through each pass that decides when they happen.

// DEFINE: %{engine} =
// DEFINE: %{stages} =
// DEFINE: %{with} = sed 's/ENGINE/%{engine}/; s/STAGES/%{stages}/' %s | heddle-opt --tile-layouts --tile-rings

// An asynchronous copy gets a ring with a slot for each stage, and runs two steps ahead of three.
// REDEFINE: %{engine} = cp_async
// REDEFINE: %{stages} = 3
// RUN: %{with} | FileCheck %s --check-prefix=RING
// RUN: %{with} --tile-pipeline --tile-simplify | FileCheck %s --check-prefix=AHEAD
// RING:  tile.ring
// RING:  scf.for
// RING:    tile.acquire
// RING:    tile.copy
// RING:    tile.commit
// RING:    tile.await
// RING:    tile.mma
// RING:    tile.release
// AHEAD: !tile.slots<3 of
// AHEAD: scf.for %{{.*}} = %c0 to %c32 step %c16
// AHEAD:   tile.copy
// AHEAD: scf.for %{{.*}} = %c0 to %c256 step %c16
// AHEAD:   tile.await
// AHEAD:   tile.copy
// AHEAD:   tile.mma

// Threads load a step ahead, and store after the product. Barriers part the stores from it.
// REDEFINE: %{engine} = vector
// REDEFINE: %{stages} = 2
// RUN: %{with} --tile-vector-copies --tile-prefetch --tile-barriers \
// RUN:   | FileCheck %s --check-prefix=THREADS --implicit-check-not=tile.copy
// THREADS:         tile.store
// THREADS:         scf.for
// THREADS-COUNT-2:   tile.load
// THREADS:           tile.barrier
// THREADS:           tile.mma
// THREADS:           tile.barrier
// THREADS:           tile.store

#a = #tile.view<buffer 0 of f16, sizes () -> (32, 256), strides () -> (256, 1), offset () -> (0)>
#b = #tile.view<buffer 1 of f16, sizes () -> (256, 32), strides () -> (32, 1), offset () -> (0)>
#c = #tile.view<buffer 2 of f32, sizes () -> (32, 32), strides () -> (32, 1), offset () -> (0)>
#copy = #tile.copy<engine = #tile.ENGINE, step = loc(unknown)>
#mma = #tile.mma<instruction = #tile.mma_sync, rows = 1, columns = 1, depth = 16, step = loc(unknown)>
!a = !tile.shared<32x16xf16, minor 1>
!b = !tile.shared<16x32xf16, minor 1>
!sum = tensor<32x32xf32>

module attributes {tile.target = "sm_80"} {
  tile.kernel @k clusters affine_map<() -> (1)> attributes {
      tile.block = #tile.block<rows = 32, columns = 32, rowLoop = 0, columnLoop = 1, step = loc(unknown)>} {
    %as = tile.alloc : !tile.slots<1 of !a>
    %bs = tile.alloc : !tile.slots<1 of !b>
    %c0 = arith.constant 0 : index
    %c16 = arith.constant 16 : index
    %c256 = arith.constant 256 : index
    %c = tile.window #c[%c0, %c0] in_bounds [true, true] : !tile.global<32x32xf32>
    %first = tile.load %c : !tile.global<32x32xf32> -> !sum
    %last = scf.for %k = %c0 to %c256 step %c16 iter_args(%sum = %first) -> !sum {
      %a_from = tile.window #a[%c0, %k] in_bounds [true, true] : !tile.global<32x16xf16>
      %a = tile.slot %as[%c0] : !tile.slots<1 of !a>
      tile.copy %a_from to %a {choice = #copy} : !tile.global<32x16xf16> -> !a
      %b_from = tile.window #b[%k, %c0] in_bounds [true, true] : !tile.global<16x32xf16>
      %b = tile.slot %bs[%c0] : !tile.slots<1 of !b>
      tile.copy %b_from to %b {choice = #copy} : !tile.global<16x32xf16> -> !b
      %next = tile.mma %a, %b, %sum {choice = #mma} : !a, !b, !sum
      scf.yield %next : !sum
    } {tile.pipeline = #tile.pipeline<stages = STAGES, step = loc(unknown)>}
    tile.store %last to %c : !sum -> !tile.global<32x32xf32>
  }
}
