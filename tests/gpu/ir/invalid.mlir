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

!a = memref<8x4xf16, #gpu.address_space<workgroup>>
func.func @f(%slot: index, %sum: tensor<8x8xf32>) {
  %a = tile.alloc minor 1 : !a
  // expected-error @below {{needs shapes MxK, KxN and MxN}}
  %r = tile.mma %a[%slot], %a[%slot], %sum : !a, !a, tensor<8x8xf32>
  return
}
