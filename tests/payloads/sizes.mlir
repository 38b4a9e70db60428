// RUN: %python %S/Inputs/check_functions.py %s --kernel-only

// KERNELS: 0
func.func @no_rows(%a: tensor<0x16xf16>, %b: tensor<16x8xf16>, %c: tensor<0x8xf32>) -> tensor<0x8xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<0x16xf16>, tensor<16x8xf16>) outs(%c : tensor<0x8xf32>) -> tensor<0x8xf32>
  return %r : tensor<0x8xf32>
}

// The epilogue of an empty sum still runs.
// KERNELS: 1
func.func @no_terms(%a: tensor<9x0xf16>, %b: tensor<0x8xf16>, %c: tensor<9x8xf32>) -> tensor<9x8xf32> {
  %p = linalg.matmul ins(%a, %b : tensor<9x0xf16>, tensor<0x8xf16>) outs(%c : tensor<9x8xf32>) -> tensor<9x8xf32>
  %r = linalg.square ins(%p : tensor<9x8xf32>) outs(%c : tensor<9x8xf32>) -> tensor<9x8xf32>
  return %r : tensor<9x8xf32>
}

func.func @ones(%a: tensor<1x1xf16>, %b: tensor<1x1xf16>, %c: tensor<1x1xf32>) -> tensor<1x1xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<1x1xf16>, tensor<1x1xf16>) outs(%c : tensor<1x1xf32>) -> tensor<1x1xf32>
  return %r : tensor<1x1xf32>
}

func.func @outer_product(%a: tensor<131x1xi8>, %b: tensor<1x67xi8>, %c: tensor<131x67xi32>) -> tensor<131x67xi32> {
  %r = linalg.matmul ins(%a, %b : tensor<131x1xi8>, tensor<1x67xi8>) outs(%c : tensor<131x67xi32>) -> tensor<131x67xi32>
  return %r : tensor<131x67xi32>
}

// SHAPES: 3x20x32 3x32x24 3x20x24
// SHAPES: 2x7x5 2x5x3 2x7x3
// SHAPES: 0x7x5 0x5x3 0x7x3
func.func @dynamic_batches(%a: tensor<?x?x?xf16>, %b: tensor<?x?x?xf16>, %c: tensor<?x?x?xf32>) -> tensor<?x?x?xf32> {
  %r = linalg.batch_matmul ins(%a, %b : tensor<?x?x?xf16>, tensor<?x?x?xf16>) outs(%c : tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
  return %r : tensor<?x?x?xf32>
}

// The workspace's size is known only at launch.
// SHAPES: 40x40
// SHAPES: 13x13
func.func @cube(%a: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%a : tensor<?x?xf32>) -> tensor<?x?xf32>
  %square = linalg.matmul ins(%a, %a : tensor<?x?xf32>, tensor<?x?xf32>) outs(%init : tensor<?x?xf32>) -> tensor<?x?xf32>
  %r = linalg.matmul ins(%square, %a : tensor<?x?xf32>, tensor<?x?xf32>) outs(%init : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}
