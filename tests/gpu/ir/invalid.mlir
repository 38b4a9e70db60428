// RUN: heddle-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{the digits of a layout must reach each position of a tile in exactly one way}}
#overlap = #tile.layout<element = [(2, 1, 1)], thread = [(4, 1, 1)]>

// -----

// expected-error @below {{"sm_10" is not a target}}
module attributes {tile.target = "sm_10"} {}

// -----

// expected-error @below {{as "tile.pipeline"}}
func.func private @f() attributes {tile.pipeline = #tile.pipeline<stages = 2, step = loc(unknown)>}

// -----

// expected-error @below {{expected a positive size, but found 0}}
#none = #tile.pipeline<stages = 0, step = loc(unknown)>

// -----

!a = !tile.shared<8x4xf16, minor 1>
func.func @f(%slot: index, %sum: tensor<8x8xf32>) {
  %buffer = tile.alloc : !tile.slots<1 of !a>
  %a = tile.slot %buffer[%slot] : !tile.slots<1 of !a>
  // expected-error @below {{needs shapes MxK, KxN and MxN}}
  %r = tile.mma %a, %a, %sum : !a, !a, tensor<8x8xf32>
  return
}

// -----

#small = #tile.layout<element = [(2, 1, 1)], thread = [(4, 0, 1)]>
func.func private @fits(tensor<4x2xf32, #small>)
// expected-error @below {{layout}}
func.func private @f(tensor<64x64xf32, #small>)

// -----

func.func @f() {
  %buffer = tile.alloc : !tile.slots<2 of !tile.shared<8x8xf16, minor 1>>
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %last = tile.slot %buffer[%c1] : !tile.slots<2 of !tile.shared<8x8xf16, minor 1>>
  // expected-error @below {{takes slot 2 of 2}}
  %past = tile.slot %buffer[%c2] : !tile.slots<2 of !tile.shared<8x8xf16, minor 1>>
  return
}

// -----

// expected-error @below {{minor dimension is 0 or 1}}
func.func private @f(!tile.shared<8x8xf16, minor 2>)

// -----

func.func @f(%x: tensor<2x1xf32>, %y: tensor<2x2xf32>) {
  %repeated = tile.broadcast %x : tensor<2x1xf32> -> tensor<2x8xf32>
  // expected-error @below {{may only repeat a dimension of size 1}}
  %stretched = tile.broadcast %y : tensor<2x2xf32> -> tensor<2x8xf32>
  return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @below {{needs results of size 1 along its dimension}}
  %sums = tile.reduce %x along 1 {
  ^bb0(%a: f32, %b: f32):
    tile.yield %a : f32
  } : (tensor<4x8xf32>) -> tensor<1x8xf32>
  return
}

// -----

#rows = #tile.layout<element = [(4, 1, 1)], thread = [(4, 0, 1)]>
#columns = #tile.layout<element = [(4, 0, 1)], thread = [(4, 1, 1)]>
func.func @f(%x: tensor<4x4xf32, #rows>, %y: tensor<4x4xf32, #columns>) {
  // expected-error @below {{needs tiles of one shape and layout}}
  %sum = tile.map %x, %y {
  ^bb0(%row: index, %column: index, %a: f32, %b: f32):
    tile.yield %a : f32
  } : (tensor<4x4xf32, #rows>, tensor<4x4xf32, #columns>) -> tensor<4x4xf32, #rows>
  return
}

// -----

#view = #tile.view<buffer 0 of f32, sizes () -> (8, 8), strides () -> (8, 1), offset () -> (0)>
func.func @f(%i: index) {
  %from = tile.window #view[%i, %i] in_bounds [true, true] : !tile.global<8x8xf32>
  // expected-error @below {{needs one place in global memory and one in shared memory}}
  tile.copy %from to %from {choice = #tile.copy<engine = #tile.vector, step = loc(unknown)>} : !tile.global<8x8xf32> -> !tile.global<8x8xf32>
  return
}

// -----

!bytes = !tile.shared<8x16xi8, minor 1>
func.func @f(%slot: index) {
  %buffer = tile.alloc : !tile.slots<1 of !bytes>
  %bytes = tile.slot %buffer[%slot] : !tile.slots<1 of !bytes>
  %fits = tile.load %bytes at affine_map<(n, k) -> (n, k floordiv 2)> : !bytes -> tensor<8x32xi8>
  // expected-error @below {{needs positions within its place}}
  %past = tile.load %bytes at affine_map<(n, k) -> (n, k floordiv 2)> : !bytes -> tensor<8x33xi8>
  return
}
