// RUN: %python %S/Inputs/check_functions.py %s --kernel-only

// Memrefs. Where a kernel reads what it overwrites, the matrices are larger than a tile, so that
// one block could see another's results.
!square = memref<136x136xf32>
!any = memref<?x?xf16, strided<[?, ?], offset: ?>>
!rows = memref<?x?xf16, strided<[?, 1], offset: ?>>

func.func @offsets(%a: memref<20x32xf16, strided<[40, 1], offset: 3>>, %b: memref<32x24xf16, strided<[24, 1], offset: 64>>,
                   %c: memref<20x24xf32, strided<[2, 41], offset: 5>>) {
  linalg.matmul ins(%a, %b : memref<20x32xf16, strided<[40, 1], offset: 3>>, memref<32x24xf16, strided<[24, 1], offset: 64>>)
                outs(%c : memref<20x24xf32, strided<[2, 41], offset: 5>>)
  return
}

// SHAPES: 20x32 32x24 20x24
// SHAPES: 7x5 5x3 7x3
func.func @dynamic_strides(%a: !any, %b: !rows, %c: memref<?x?xf32, strided<[?, 1]>>) {
  linalg.matmul ins(%a, %b : !any, !rows) outs(%c : memref<?x?xf32, strided<[?, 1]>>)
  return
}

func.func @fill_and_epilogue(%a: memref<20x32xf16>, %b: memref<32x24xf16>, %c: memref<20x24xf32>) {
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%c : memref<20x24xf32>)
  linalg.matmul ins(%a, %b : memref<20x32xf16>, memref<32x24xf16>) outs(%c : memref<20x24xf32>)
  linalg.abs ins(%c : memref<20x24xf32>) outs(%c : memref<20x24xf32>)
  return
}

// c = a * b + c^T
func.func @result_read_transposed(%a: memref<136x8xf32>, %b: memref<8x136xf32>, %c: !square) {
  %t = memref.alloc() : !square
  linalg.transpose ins(%c : !square) outs(%t : !square) permutation = [1, 0]
  linalg.matmul ins(%a, %b : memref<136x8xf32>, memref<8x136xf32>) outs(%t : !square)
  linalg.copy ins(%t : !square) outs(%c : !square)
  memref.dealloc %t : !square
  return
}

// c = c * b + c
func.func @result_is_an_input(%b: !square, %c: !square) {
  %t = memref.alloc() : !square
  linalg.copy ins(%c : !square) outs(%t : !square)
  linalg.matmul ins(%t, %b : !square, !square) outs(%c : !square)
  memref.dealloc %t : !square
  return
}

// `old` gets what `c` held before the product.
func.func @saved_first(%a: !square, %c: !square, %old: !square) {
  memref.copy %c, %old : !square to !square
  linalg.matmul ins(%a, %a : !square, !square) outs(%c : !square)
  return
}

// Fewer elements than threads, and not a whole tile.
// KERNELS: 1
func.func @small_update(%c: memref<7xf32>) {
  linalg.negf ins(%c : memref<7xf32>) outs(%c : memref<7xf32>)
  return
}

// The first product reads the old `a`, and the second the new `c`.
func.func @each_feeds_the_other(%a: !square, %b: !square, %c: !square) {
  linalg.matmul ins(%a, %b : !square, !square) outs(%c : !square)
  linalg.matmul ins(%c, %b : !square, !square) outs(%a : !square)
  return
}

// The same hazard on tensors, whose arguments keep their values.
// KERNELS: 1
func.func @tensor_is_everything(%c: tensor<136x136xf32>) -> tensor<136x136xf32> {
  %r = linalg.matmul ins(%c, %c : tensor<136x136xf32>, tensor<136x136xf32>) outs(%c : tensor<136x136xf32>) -> tensor<136x136xf32>
  return %r : tensor<136x136xf32>
}
