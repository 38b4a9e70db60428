// RUN: %python %S/Inputs/check_functions.py %s --kernel-only --targets sm_90a,gfx942

// What is no contraction gets a plain kernel.
#id = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func @attention(%q: tensor<21x16xf32>, %k: tensor<16x37xf32>, %v: tensor<37x16xf32>) -> tensor<21x16xf32> {
  %z0 = arith.constant dense<0.0> : tensor<21x37xf32>
  %z1 = arith.constant dense<0.0> : tensor<21x16xf32>
  %s = linalg.matmul ins(%q, %k : tensor<21x16xf32>, tensor<16x37xf32>) outs(%z0 : tensor<21x37xf32>) -> tensor<21x37xf32>
  %p = linalg.softmax dimension(1) ins(%s : tensor<21x37xf32>) outs(%z0 : tensor<21x37xf32>) -> tensor<21x37xf32>
  %r = linalg.matmul ins(%p, %v : tensor<21x37xf32>, tensor<37x16xf32>) outs(%z1 : tensor<21x16xf32>) -> tensor<21x16xf32>
  return %r : tensor<21x16xf32>
}

// SHAPES: 5x300
// SHAPES: 300x1
func.func @softmax_of_columns(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.softmax dimension(0) ins(%x : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// Two results, as PyTorch's `max` has.
func.func @argmax(%x: tensor<21x37xf32>) -> (tensor<21xf32>, tensor<21xi64>) {
  %least = arith.constant dense<0xFF800000> : tensor<21xf32>
  %first = arith.constant dense<0> : tensor<21xi64>
  %r:2 = linalg.generic {indexing_maps = [#id, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<21x37xf32>) outs(%least, %first : tensor<21xf32>, tensor<21xi64>) {
  ^bb0(%v: f32, %most: f32, %at: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %wins = arith.cmpf ogt, %v, %most : f32
    %m = arith.select %wins, %v, %most : f32
    %a = arith.select %wins, %here, %at : i64
    linalg.yield %m, %a : f32, i64
  } -> (tensor<21xf32>, tensor<21xi64>)
  return %r#0, %r#1 : tensor<21xf32>, tensor<21xi64>
}

// PyTorch's `keepdim`, as in a layer norm.
func.func @kept_dimension(%x: tensor<21x37xf32>, %start: tensor<21x1xf32>) -> tensor<21x1xf32> {
  %r = linalg.generic {indexing_maps = [#id, affine_map<(i, j) -> (i, 0)>], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<21x37xf32>) outs(%start : tensor<21x1xf32>) {
  ^bb0(%v: f32, %sum: f32):
    %s = arith.addf %v, %sum : f32
    linalg.yield %s : f32
  } -> tensor<21x1xf32>
  return %r : tensor<21x1xf32>
}

func.func @embedding(%tokens: tensor<21xi64>, %table: tensor<3x37xf32>) -> tensor<21x37xf32> {
  %rows = arith.constant 3 : index
  %empty = tensor.empty() : tensor<21x37xf32>
  %r = linalg.generic {indexing_maps = [#row, #id], iterator_types = ["parallel", "parallel"]}
      ins(%tokens : tensor<21xi64>) outs(%empty : tensor<21x37xf32>) {
  ^bb0(%token: i64, %o: f32):
    %positive = math.absi %token : i64
    %i = arith.index_cast %positive : i64 to index
    %j = linalg.index 1 : index
    %fits = arith.cmpi slt, %i, %rows : index
    cf.assert %fits, "no such token"
    %v = tensor.extract %table[%i, %j] : tensor<3x37xf32>
    linalg.yield %v : f32
  } -> tensor<21x37xf32>
  return %r : tensor<21x37xf32>
}

// PyTorch's `x.view(b, t, 2, 3)`, which allows for b being -1.
// SHAPES: 4x5x6
// SHAPES: 4x0x6
func.func @view(%x: tensor<?x?x6xf32>) -> tensor<?x?x2x3xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %two = arith.constant 2 : i64
  %three = arith.constant 3 : i64
  %d0 = tensor.dim %x, %c0 : tensor<?x?x6xf32>
  %d1 = tensor.dim %x, %c1 : tensor<?x?x6xf32>
  %b = arith.index_cast %d0 : index to i64
  %t = arith.index_cast %d1 : index to i64
  %rows = arith.muli %b, %t : i64
  %inferred = arith.divsi %rows, %t : i64
  %infers = arith.cmpi slt, %b, %zero : i64
  %first = arith.select %infers, %inferred, %b : i64
  %shape = tensor.from_elements %first, %t, %two, %three : tensor<4xi64>
  %r = tensor.reshape %x(%shape) : (tensor<?x?x6xf32>, tensor<4xi64>) -> tensor<?x?x2x3xf32>
  return %r : tensor<?x?x2x3xf32>
}

func.func @convolution(%x: tensor<11x9xf32>, %w: tensor<3x2xf32>, %y: tensor<9x8xf32>) -> tensor<9x8xf32> {
  %r = linalg.conv_2d ins(%x, %w : tensor<11x9xf32>, tensor<3x2xf32>) outs(%y : tensor<9x8xf32>) -> tensor<9x8xf32>
  return %r : tensor<9x8xf32>
}

// A product that is returned twice, and before and after its consumer; and an argument.
func.func @many_results(%a: tensor<24x24xf32>) -> (tensor<24x24xf32>, tensor<24x24xf32>, tensor<24x24xf32>, tensor<24x24xf32>) {
  %p = linalg.matmul ins(%a, %a : tensor<24x24xf32>, tensor<24x24xf32>) outs(%a : tensor<24x24xf32>) -> tensor<24x24xf32>
  %r = linalg.abs ins(%p : tensor<24x24xf32>) outs(%a : tensor<24x24xf32>) -> tensor<24x24xf32>
  return %r, %p, %p, %a : tensor<24x24xf32>, tensor<24x24xf32>, tensor<24x24xf32>, tensor<24x24xf32>
}

// SHAPES: 5x3 5x4
// SHAPES: 5x0 5x4
func.func @concatenation(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = tensor.concat dim(1) %a, %b, %a : (tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// KERNELS: 1
func.func @insertion(%row: tensor<3xf32>, %a: tensor<5x9xf32>) -> tensor<5x9xf32> {
  %r = tensor.insert_slice %row into %a[2, 3] [1, 3] [1, 2] : tensor<3xf32> into tensor<5x9xf32>
  return %r : tensor<5x9xf32>
}

// KERNELS: 1
func.func @padding(%a: tensor<5x3xf32>) -> tensor<8x7xf32> {
  %half = arith.constant 0.5 : f32
  %r = tensor.pad %a low[1, 0] high[2, 4] {
  ^bb0(%i: index, %j: index):
    tensor.yield %half : f32
  } : tensor<5x3xf32> to tensor<8x7xf32>
  return %r : tensor<8x7xf32>
}
