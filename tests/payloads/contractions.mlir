// RUN: %python %S/Inputs/check_functions.py %s --kernel-only

// A contraction is known by its maps and its body, whatever its name.

// KERNELS: 1
func.func @contract(%a: tensor<32x40xf16>, %b: tensor<24x32xf16>, %c: tensor<24x40xf32>) -> tensor<24x40xf32> {
  %r = linalg.contract indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (n, k)>,
                                        affine_map<(m, n, k) -> (n, m)>]
      ins(%a, %b : tensor<32x40xf16>, tensor<24x32xf16>) outs(%c : tensor<24x40xf32>) -> tensor<24x40xf32>
  return %r : tensor<24x40xf32>
}

// KERNELS: 1
func.func @matvec(%a: tensor<131x77xf16>, %x: tensor<77xf16>, %y: tensor<131xf32>) -> tensor<131xf32> {
  %r = linalg.matvec ins(%a, %x : tensor<131x77xf16>, tensor<77xf16>) outs(%y : tensor<131xf32>) -> tensor<131xf32>
  return %r : tensor<131xf32>
}

// KERNELS: 1
func.func @dot(%x: tensor<77xf32>, %y: tensor<77xf32>, %sum: tensor<f32>) -> tensor<f32> {
  %r = linalg.dot ins(%x, %y : tensor<77xf32>, tensor<77xf32>) outs(%sum : tensor<f32>) -> tensor<f32>
  return %r : tensor<f32>
}

// Three batch dimensions: one is innermost but for a matrix's own, and B lacks another.
// KERNELS: 1
func.func @batches(%a: tensor<2x3x9x2x32xbf16>, %b: tensor<2x2x32x16xbf16>, %c: tensor<2x3x2x9x16xf32>) -> tensor<2x3x2x9x16xf32> {
  %r = linalg.contract indexing_maps = [affine_map<(p, q, r, m, n, k) -> (p, q, m, r, k)>,
                                        affine_map<(p, q, r, m, n, k) -> (p, r, k, n)>,
                                        affine_map<(p, q, r, m, n, k) -> (p, q, r, m, n)>]
      ins(%a, %b : tensor<2x3x9x2x32xbf16>, tensor<2x2x32x16xbf16>)
      outs(%c : tensor<2x3x2x9x16xf32>) -> tensor<2x3x2x9x16xf32>
  return %r : tensor<2x3x2x9x16xf32>
}

func.func @two_reductions(%a: tensor<3x20x16xf16>, %b: tensor<3x16x24xf16>, %c: tensor<20x24xf32>) -> tensor<20x24xf32> {
  %r = linalg.batch_reduce_matmul ins(%a, %b : tensor<3x20x16xf16>, tensor<3x16x24xf16>)
      outs(%c : tensor<20x24xf32>) -> tensor<20x24xf32>
  return %r : tensor<20x24xf32>
}

// Unsigned activations by signed weights, with the factors and the terms in the other order. A
// second kernel sums the weights, so that the integer instructions can take the rest.
// KERNELS: 2
func.func @mixed_signs(%a: tensor<20x48xi8>, %b: tensor<24x48xi8>, %c: tensor<20x24xi32>) -> tensor<20x24xi32> {
  %r = linalg.generic {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                                        affine_map<(m, n, k) -> (m, n)>],
                       iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : tensor<20x48xi8>, tensor<24x48xi8>) outs(%c : tensor<20x24xi32>) {
  ^bb0(%x: i8, %y: i8, %sum: i32):
    %u = arith.extui %x : i8 to i32
    %s = arith.extsi %y : i8 to i32
    %p = arith.muli %s, %u : i32
    %t = arith.addi %p, %sum : i32
    linalg.yield %t : i32
  } -> tensor<20x24xi32>
  return %r : tensor<20x24xi32>
}

// KERNELS: 1
func.func @mixed_types(%a: tensor<20x48xf16>, %b: tensor<48x32xi8>, %c: tensor<20x32xf32>) -> tensor<20x32xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<20x48xf16>, tensor<48x32xi8>) outs(%c : tensor<20x32xf32>) -> tensor<20x32xf32>
  return %r : tensor<20x32xf32>
}

// A matmul's maps, and another body.
// KERNELS: 1
func.func @max_plus(%a: tensor<20x19xf32>, %b: tensor<19x24xf32>, %c: tensor<20x24xf32>) -> tensor<20x24xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                                        affine_map<(m, n, k) -> (m, n)>],
                       iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : tensor<20x19xf32>, tensor<19x24xf32>) outs(%c : tensor<20x24xf32>) {
  ^bb0(%x: f32, %y: f32, %most: f32):
    %s = arith.addf %x, %y : f32
    %t = arith.maximumf %most, %s : f32
    linalg.yield %t : f32
  } -> tensor<20x24xf32>
  return %r : tensor<20x24xf32>
}
