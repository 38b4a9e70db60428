// RUN: %python %S/Inputs/check_functions.py %s --kernel-only

// What stands in front of a contraction costs no kernel.
#id = affine_map<(i, j) -> (i, j)>

// A linear layer over a batch of sequences.
// KERNELS: 1
func.func @reshapes(%x: tensor<3x7x32xf16>, %w: tensor<768xf16>, %c: tensor<21x24xf32>) -> tensor<3x7x24xf32> {
  %a = tensor.collapse_shape %x [[0, 1], [2]] : tensor<3x7x32xf16> into tensor<21x32xf16>
  %b = tensor.expand_shape %w [[0, 1]] output_shape [32, 24] : tensor<768xf16> into tensor<32x24xf16>
  %r = linalg.matmul ins(%a, %b : tensor<21x32xf16>, tensor<32x24xf16>) outs(%c : tensor<21x24xf32>) -> tensor<21x24xf32>
  %y = tensor.expand_shape %r [[0, 1], [2]] output_shape [3, 7, 24] : tensor<21x24xf32> into tensor<3x7x24xf32>
  return %y : tensor<3x7x24xf32>
}

// One value, split into heads, is both operands.
// KERNELS: 1
func.func @heads(%x: tensor<24x48xf16>, %c: tensor<3x24x24xf32>) -> tensor<3x24x24xf32> {
  %split = tensor.expand_shape %x [[0], [1, 2]] output_shape [24, 3, 16] : tensor<24x48xf16> into tensor<24x3x16xf16>
  %e0 = tensor.empty() : tensor<3x24x16xf16>
  %q = linalg.transpose ins(%split : tensor<24x3x16xf16>) outs(%e0 : tensor<3x24x16xf16>) permutation = [1, 0, 2]
  %e1 = tensor.empty() : tensor<3x16x24xf16>
  %k = linalg.transpose ins(%split : tensor<24x3x16xf16>) outs(%e1 : tensor<3x16x24xf16>) permutation = [1, 2, 0]
  %r = linalg.batch_matmul ins(%q, %k : tensor<3x24x16xf16>, tensor<3x16x24xf16>)
      outs(%c : tensor<3x24x24xf32>) -> tensor<3x24x24xf32>
  return %r : tensor<3x24x24xf32>
}

// What lies around a slice must not leak into a ragged tile.
// KERNELS: 1
func.func @slices(%x: tensor<40x96xf16>, %c: tensor<21x24xf32>) -> tensor<21x24xf32> {
  %a = tensor.extract_slice %x[3, 8] [21, 19] [1, 1] : tensor<40x96xf16> to tensor<21x19xf16>
  %b = tensor.extract_slice %x[1, 64] [19, 24] [2, 1] : tensor<40x96xf16> to tensor<19x24xf16>
  %r = linalg.matmul ins(%a, %b : tensor<21x19xf16>, tensor<19x24xf16>) outs(%c : tensor<21x24xf32>) -> tensor<21x24xf32>
  return %r : tensor<21x24xf32>
}

// (codes - zero point) * scale, with a zero point and a scale for each column.
// KERNELS: 1
func.func @dequantized(%x: tensor<20x72xf16>, %codes: tensor<72x48xi8>, %zeros: tensor<48xf16>, %scales: tensor<48xf16>,
                       %c: tensor<20x48xf32>) -> tensor<20x48xf32> {
  %e = tensor.empty() : tensor<72x48xf16>
  %w = linalg.generic {indexing_maps = [#id, affine_map<(k, n) -> (n)>, affine_map<(k, n) -> (n)>, #id],
                       iterator_types = ["parallel", "parallel"]}
      ins(%codes, %zeros, %scales : tensor<72x48xi8>, tensor<48xf16>, tensor<48xf16>) outs(%e : tensor<72x48xf16>) {
  ^bb0(%code: i8, %zero: f16, %scale: f16, %o: f16):
    %f = arith.sitofp %code : i8 to f16
    %d = arith.subf %f, %zero : f16
    %p = arith.mulf %d, %scale : f16
    linalg.yield %p : f16
  } -> tensor<72x48xf16>
  %r = linalg.matmul ins(%x, %w : tensor<20x72xf16>, tensor<72x48xf16>) outs(%c : tensor<20x48xf32>) -> tensor<20x48xf32>
  return %r : tensor<20x48xf32>
}

// A scale for each group of 32 along K. A copy engine needs a kernel before it; threads do not.
// KERNELS: 1 to 2
func.func @dequantized_in_groups(%x: tensor<20x96xf16>, %codes: tensor<3x32x48xi8>, %scales: tensor<3x48xf16>,
                                 %c: tensor<20x48xf32>) -> tensor<20x48xf32> {
  %e = tensor.empty() : tensor<3x32x48xf16>
  %groups = linalg.generic {indexing_maps = [affine_map<(g, k, n) -> (g, k, n)>, affine_map<(g, k, n) -> (g, n)>,
                                             affine_map<(g, k, n) -> (g, k, n)>],
                            iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%codes, %scales : tensor<3x32x48xi8>, tensor<3x48xf16>) outs(%e : tensor<3x32x48xf16>) {
  ^bb0(%code: i8, %scale: f16, %o: f16):
    %f = arith.sitofp %code : i8 to f16
    %p = arith.mulf %f, %scale : f16
    linalg.yield %p : f16
  } -> tensor<3x32x48xf16>
  %w = tensor.collapse_shape %groups [[0, 1], [2]] : tensor<3x32x48xf16> into tensor<96x48xf16>
  %r = linalg.matmul ins(%x, %w : tensor<20x96xf16>, tensor<96x48xf16>) outs(%c : tensor<20x48xf32>) -> tensor<20x48xf32>
  return %r : tensor<20x48xf32>
}

// KERNELS: 1
func.func @dense(%x: tensor<20x2xf32>) -> tensor<20x3xf32> {
  %w = arith.constant dense<[[1.0, -2.0, 3.0], [0.5, 4.0, -8.0]]> : tensor<2x3xf32>
  %c = arith.constant dense<0.25> : tensor<20x3xf32>
  %r = linalg.matmul ins(%x, %w : tensor<20x2xf32>, tensor<2x3xf32>) outs(%c : tensor<20x3xf32>) -> tensor<20x3xf32>
  return %r : tensor<20x3xf32>
}

func.func @splat(%x: tensor<20x24xf16>, %c: tensor<20x16xf32>) -> tensor<20x16xf32> {
  %w = arith.constant dense<3.0> : tensor<24x16xf16>
  %r = linalg.matmul ins(%x, %w : tensor<20x24xf16>, tensor<24x16xf16>) outs(%c : tensor<20x16xf32>) -> tensor<20x16xf32>
  return %r : tensor<20x16xf32>
}

// KERNELS: 1
func.func @dense_resource(%x: tensor<20x8xbf16>, %c: tensor<20x2xf32>) -> tensor<20x2xf32> {
  %w = arith.constant dense_resource<weights> : tensor<2x8xbf16>
  %e = tensor.empty() : tensor<8x2xbf16>
  %b = linalg.transpose ins(%w : tensor<2x8xbf16>) outs(%e : tensor<8x2xbf16>) permutation = [1, 0]
  %r = linalg.matmul ins(%x, %b : tensor<20x8xbf16>, tensor<8x2xbf16>) outs(%c : tensor<20x2xf32>) -> tensor<20x2xf32>
  return %r : tensor<20x2xf32>
}

// The alignment, then the numbers from 1 to 16.
{-# dialect_resources: {builtin: {
  weights: "0x02000000803F004040408040A040C040E040004110412041304140415041604170418041"
}} #-}
