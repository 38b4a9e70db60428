// RUN: %python %S/Inputs/check_functions.py %s --kernel-only --targets sm_90a,gfx942

// Consumers behind a reshape still share the product's kernel.
#id = affine_map<(b, t, n) -> (b, t, n)>

// Each operand lacks another dimension, and the body reads its own place.
// KERNELS: 1
func.func @broadcasts(%a: tensor<21x32xf16>, %w: tensor<32x24xf16>, %c: tensor<21x24xf32>, %bias: tensor<24xf32>,
                      %gate: tensor<3x1x24xf32>, %position: tensor<7x24xf32>, %token: tensor<3x7x1xf32>,
                      %turned: tensor<24x7x3xf32>, %r: tensor<3x7x24xf32>) -> tensor<3x7x24xf32> {
  %p = linalg.matmul ins(%a, %w : tensor<21x32xf16>, tensor<32x24xf16>) outs(%c : tensor<21x24xf32>) -> tensor<21x24xf32>
  %x = tensor.expand_shape %p [[0, 1], [2]] output_shape [3, 7, 24] : tensor<21x24xf32> into tensor<3x7x24xf32>
  %y = linalg.generic {
      indexing_maps = [#id, affine_map<(b, t, n) -> (n)>, affine_map<(b, t, n) -> (b, 0, n)>,
                       affine_map<(b, t, n) -> (t, n)>, affine_map<(b, t, n) -> (b, t, 0)>,
                       affine_map<(b, t, n) -> (n, t, b)>, #id],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%x, %bias, %gate, %position, %token, %turned : tensor<3x7x24xf32>, tensor<24xf32>, tensor<3x1x24xf32>,
          tensor<7x24xf32>, tensor<3x7x1xf32>, tensor<24x7x3xf32>) outs(%r : tensor<3x7x24xf32>) {
  ^bb0(%v: f32, %b: f32, %g: f32, %q: f32, %k: f32, %u: f32, %old: f32):
    %t = linalg.index 1 : index
    %i = arith.index_cast %t : index to i32
    %f = arith.sitofp %i : i32 to f32
    %0 = arith.addf %v, %b : f32
    %1 = arith.mulf %0, %g : f32
    %2 = arith.addf %1, %q : f32
    %3 = arith.mulf %2, %k : f32
    %4 = arith.subf %3, %u : f32
    %5 = arith.addf %4, %f : f32
    %6 = arith.subf %5, %old : f32
    linalg.yield %6 : f32
  } -> tensor<3x7x24xf32>
  return %y : tensor<3x7x24xf32>
}

// The batch and the length are both dynamic. There are five variants for the rows and two for alignment, with a kernel each.
// KERNELS: 10
// SHAPES: 3x7x32 3x7x24 3x7x1
// SHAPES: 1x1x32 1x1x24 1x1x1
func.func @dynamic(%x: tensor<?x?x32xf16>, %w: tensor<32x24xf16>, %r: tensor<?x?x24xf32>, %scale: tensor<?x?x1xf32>)
    -> tensor<?x?x24xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %b = tensor.dim %x, %c0 : tensor<?x?x32xf16>
  %t = tensor.dim %x, %c1 : tensor<?x?x32xf16>
  %m = arith.muli %b, %t : index
  %a = tensor.collapse_shape %x [[0, 1], [2]] : tensor<?x?x32xf16> into tensor<?x32xf16>
  %e = tensor.empty(%m) : tensor<?x24xf32>
  %c = linalg.fill ins(%zero : f32) outs(%e : tensor<?x24xf32>) -> tensor<?x24xf32>
  %p = linalg.matmul ins(%a, %w : tensor<?x32xf16>, tensor<32x24xf16>) outs(%c : tensor<?x24xf32>) -> tensor<?x24xf32>
  %s = tensor.expand_shape %p [[0, 1], [2]] output_shape [%b, %t, 24] : tensor<?x24xf32> into tensor<?x?x24xf32>
  %y = linalg.generic {indexing_maps = [#id, affine_map<(b, t, n) -> (b, t, 0)>, #id],
                       iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%s, %scale : tensor<?x?x24xf32>, tensor<?x?x1xf32>) outs(%r : tensor<?x?x24xf32>) {
  ^bb0(%v: f32, %k: f32, %old: f32):
    %0 = math.fma %v, %k, %old : f32
    linalg.yield %0 : f32
  } -> tensor<?x?x24xf32>
  return %y : tensor<?x?x24xf32>
}

// Dimensions are joined and then split another way, with a named op after each.
// KERNELS: 1
func.func @joined(%a: tensor<2x10x32xf16>, %w: tensor<2x32x24xf16>, %c: tensor<2x10x24xf32>, %flat: tensor<480xf32>,
                  %r: tensor<40x12xf32>) -> tensor<40x12xf32> {
  %p = linalg.batch_matmul ins(%a, %w : tensor<2x10x32xf16>, tensor<2x32x24xf16>)
      outs(%c : tensor<2x10x24xf32>) -> tensor<2x10x24xf32>
  %x = tensor.collapse_shape %p [[0, 1, 2]] : tensor<2x10x24xf32> into tensor<480xf32>
  %y = linalg.mul ins(%x, %flat : tensor<480xf32>, tensor<480xf32>) outs(%flat : tensor<480xf32>) -> tensor<480xf32>
  %z = tensor.expand_shape %y [[0, 1]] output_shape [40, 12] : tensor<480xf32> into tensor<40x12xf32>
  %s = linalg.sub ins(%r, %z : tensor<40x12xf32>, tensor<40x12xf32>) outs(%r : tensor<40x12xf32>) -> tensor<40x12xf32>
  return %s : tensor<40x12xf32>
}

// Siblings, each with a reshape of its own on both sides, and with work before they meet.
// KERNELS: 1
func.func @siblings(%x: tensor<3x7x32xf16>, %u: tensor<32x24xf16>, %v: tensor<32x24xf16>, %c: tensor<21x24xf32>)
    -> tensor<3x7x24xf32> {
  %e = tensor.empty() : tensor<3x7x24xf32>
  %a1 = tensor.collapse_shape %x [[0, 1], [2]] : tensor<3x7x32xf16> into tensor<21x32xf16>
  %p1 = linalg.matmul ins(%a1, %u : tensor<21x32xf16>, tensor<32x24xf16>) outs(%c : tensor<21x24xf32>) -> tensor<21x24xf32>
  %x1 = tensor.expand_shape %p1 [[0, 1], [2]] output_shape [3, 7, 24] : tensor<21x24xf32> into tensor<3x7x24xf32>
  %y1 = linalg.abs ins(%x1 : tensor<3x7x24xf32>) outs(%e : tensor<3x7x24xf32>) -> tensor<3x7x24xf32>
  %a2 = tensor.collapse_shape %x [[0, 1], [2]] : tensor<3x7x32xf16> into tensor<21x32xf16>
  %p2 = linalg.matmul ins(%a2, %v : tensor<21x32xf16>, tensor<32x24xf16>) outs(%c : tensor<21x24xf32>) -> tensor<21x24xf32>
  %x2 = tensor.expand_shape %p2 [[0, 1], [2]] output_shape [3, 7, 24] : tensor<21x24xf32> into tensor<3x7x24xf32>
  %y2 = linalg.negf ins(%x2 : tensor<3x7x24xf32>) outs(%e : tensor<3x7x24xf32>) -> tensor<3x7x24xf32>
  %y = linalg.mul ins(%y1, %y2 : tensor<3x7x24xf32>, tensor<3x7x24xf32>) outs(%e : tensor<3x7x24xf32>) -> tensor<3x7x24xf32>
  return %y : tensor<3x7x24xf32>
}

// One token, whose dimensions of size 1 are indexed by 0.
// KERNELS: 1
func.func @one_token(%a: tensor<1x32xf16>, %w: tensor<32x24xf16>, %c: tensor<1x24xf32>, %r: tensor<1x1x24xf32>)
    -> tensor<1x1x24xf32> {
  %p = linalg.matmul ins(%a, %w : tensor<1x32xf16>, tensor<32x24xf16>) outs(%c : tensor<1x24xf32>) -> tensor<1x24xf32>
  %x = tensor.expand_shape %p [[0, 1], [2]] output_shape [1, 1, 24] : tensor<1x24xf32> into tensor<1x1x24xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(b, t, n) -> (0, 0, n)>, #id],
                       iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%x : tensor<1x1x24xf32>) outs(%r : tensor<1x1x24xf32>) {
  ^bb0(%v: f32, %old: f32):
    %0 = arith.subf %v, %old : f32
    linalg.yield %0 : f32
  } -> tensor<1x1x24xf32>
  return %y : tensor<1x1x24xf32>
}

// The product is a result too, so its consumer cannot join it.
// KERNELS: 2
func.func @also_returned(%a: tensor<21x32xf16>, %w: tensor<32x24xf16>, %c: tensor<21x24xf32>, %r: tensor<3x7x24xf32>)
    -> (tensor<3x7x24xf32>, tensor<3x7x24xf32>) {
  %p = linalg.matmul ins(%a, %w : tensor<21x32xf16>, tensor<32x24xf16>) outs(%c : tensor<21x24xf32>) -> tensor<21x24xf32>
  %x = tensor.expand_shape %p [[0, 1], [2]] output_shape [3, 7, 24] : tensor<21x24xf32> into tensor<3x7x24xf32>
  %y = linalg.add ins(%x, %r : tensor<3x7x24xf32>, tensor<3x7x24xf32>) outs(%r : tensor<3x7x24xf32>) -> tensor<3x7x24xf32>
  return %x, %y : tensor<3x7x24xf32>, tensor<3x7x24xf32>
}
