// RUN: %python %S/Inputs/check_functions.py %s

// One compiled kernel serves every M, N and K, zero included.
// SHAPES: 128x64 64x128
// SHAPES: 131x67 67x45
// SHAPES: 1x1 1x1
// SHAPES: 0x16 16x8
// SHAPES: 8x16 16x0
// SHAPES: 9x0 0x24
func.func @matmul(%a: tensor<?x?xf16>, %b: tensor<?x?xf16>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %m = tensor.dim %a, %c0 : tensor<?x?xf16>
  %ka = tensor.dim %a, %c1 : tensor<?x?xf16>
  %kb = tensor.dim %b, %c0 : tensor<?x?xf16>
  %n = tensor.dim %b, %c1 : tensor<?x?xf16>
  %same = arith.cmpi eq, %ka, %kb : index
  cf.assert %same, "the contracted dimensions differ"
  %empty = tensor.empty(%m, %n) : tensor<?x?xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x?xf32>) -> tensor<?x?xf32>
  %c = linalg.matmul ins(%a, %b : tensor<?x?xf16>, tensor<?x?xf16>) outs(%init : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %c : tensor<?x?xf32>
}
