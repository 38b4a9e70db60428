// The functions that forms.py runs. First, forms from front ends' bug reports.

// One row of a cache, at an index that is an argument.
func.func @index_argument(%a0: tensor<16x8xf32>, %a1: tensor<1x8xf32>, %a2: index) -> (tensor<16x8xf32>) {
  %v1 = tensor.insert_slice %a1 into %a0[%a2, 0] [1, 8] [1, 1] : tensor<1x8xf32> into tensor<16x8xf32>
  return %v1 : tensor<16x8xf32>
}

// (5 - 10) / 4 is -1.
func.func @size_divsi(%a0: tensor<?xi32>) -> (tensor<?xi32>) {
  %v1 = arith.constant 0 : index
  %v2 = tensor.dim %a0, %v1 : tensor<?xi32>
  %v3 = arith.constant 10 : index
  %v4 = arith.subi %v2, %v3 : index
  %v5 = arith.constant 4 : index
  %v6 = arith.divsi %v4, %v5 : index
  %v7 = tensor.empty(%v2) : tensor<?xi32>
  %v8 = linalg.generic {indexing_maps = [affine_map<(m) -> (m)>, affine_map<(m) -> (m)>], iterator_types = ["parallel"]}
      ins(%a0 : tensor<?xi32>) outs(%v7 : tensor<?xi32>) {
  ^bb0(%x0: i32, %o: i32):
    %q = arith.index_cast %v6 : index to i32
    %r = arith.addi %x0, %q : i32
    linalg.yield %r : i32
  } -> tensor<?xi32>
  return %v8 : tensor<?xi32>
}

// The same in a size.
func.func @size_divsi_shape(%a0: tensor<?xf32>) -> (tensor<?xf32>) {
  %v1 = arith.constant 0 : index
  %v2 = tensor.dim %a0, %v1 : tensor<?xf32>
  %v3 = arith.constant 10 : index
  %v4 = arith.subi %v2, %v3 : index
  %v5 = arith.constant 4 : index
  %v6 = arith.divsi %v4, %v5 : index
  %v7 = arith.constant 3 : index
  %v8 = arith.addi %v6, %v7 : index
  %v9 = arith.constant 1.0 : f32
  %v10 = tensor.empty(%v8) : tensor<?xf32>
  %v11 = linalg.fill ins(%v9 : f32) outs(%v10 : tensor<?xf32>) -> tensor<?xf32>
  return %v11 : tensor<?xf32>
}

// As many rows of a table of 16 as the input has.
func.func @slice_unguarded(%a0: tensor<?x8xf32>, %a1: tensor<16x8xf32>) -> (tensor<?x8xf32>) {
  %v1 = arith.constant 0 : index
  %v2 = tensor.dim %a0, %v1 : tensor<?x8xf32>
  %v3 = tensor.extract_slice %a1[0, 0] [%v2, 8] [1, 1] : tensor<16x8xf32> to tensor<?x8xf32>
  %v4 = tensor.empty(%v2) : tensor<?x8xf32>
  %v5 = linalg.add  ins(%a0, %v3 : tensor<?x8xf32>, tensor<?x8xf32>) outs(%v4 : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %v5 : tensor<?x8xf32>
}

// Should give a[i] @ b[i]; the batch is written as the larger of two sizes that must be equal.
func.func @batch_size_by_max(%a: tensor<?x8x16xf16>, %b: tensor<?x16x8xf16>) -> (tensor<?x8x8xf32>) {
  %v1 = arith.constant 0 : index
  %v2 = tensor.dim %a, %v1 : tensor<?x8x16xf16>
  %v3 = arith.constant 0 : index
  %v4 = tensor.dim %b, %v3 : tensor<?x16x8xf16>
  %v5 = arith.maxui %v2, %v4 : index
  %v6 = arith.constant 0.0 : f32
  %v7 = tensor.empty(%v5) : tensor<?x8x8xf32>
  %v8 = linalg.fill ins(%v6 : f32) outs(%v7 : tensor<?x8x8xf32>) -> tensor<?x8x8xf32>
  %v9 = linalg.batch_matmul ins(%a, %b : tensor<?x8x16xf16>, tensor<?x16x8xf16>) outs(%v8 : tensor<?x8x8xf32>) -> tensor<?x8x8xf32>
  return %v9 : tensor<?x8x8xf32>
}

// Should add y, repeated if it has one row: a branch on sizes alone can be taken at launch.
func.func @broadcast_if_one(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> (tensor<?x8xf32>) {
  %v1 = arith.constant 0 : index
  %v2 = tensor.dim %x, %v1 : tensor<?x8xf32>
  %v3 = arith.constant 0 : index
  %v4 = tensor.dim %y, %v3 : tensor<?x8xf32>
  %v5 = arith.constant 1 : index
  %v6 = arith.cmpi eq, %v4, %v5 : index
  %v7 = tensor.empty(%v2) : tensor<?x8xf32>
  %v9 = scf.if %v6 -> tensor<?x8xf32> {
    %v8 = linalg.generic {
        indexing_maps = [affine_map<(i, j) -> (0,j)>, affine_map<(i, j) -> (i,j)>],
        iterator_types = ["parallel", "parallel"]}
        ins(%y : tensor<?x8xf32>) outs(%v7 : tensor<?x8xf32>) {
    ^bb0(%x0: f32, %o0: f32):
      linalg.yield %x0 : f32
    } -> (tensor<?x8xf32>)
    scf.yield %v8 : tensor<?x8xf32>
  } else {
    scf.yield %y : tensor<?x8xf32>
  }
  %v10 = linalg.add ins(%x, %v9 : tensor<?x8xf32>, tensor<?x8xf32>) outs(%v7 : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %v10 : tensor<?x8xf32>
}

// Should write one token into the cache in place, at a position known at launch, and touch nothing else.
func.func @cache_write_in_place(%cache: memref<2x2x48x32xbf16>, %k: memref<2x2x1x32xbf16>, %pos: index) {
  %slot = memref.subview %cache[0, 0, %pos, 0] [2, 2, 1, 32] [1, 1, 1, 1] : memref<2x2x48x32xbf16> to memref<2x2x1x32xbf16, strided<[3072, 1536, 32, 1], offset: ?>>
  linalg.copy ins(%k : memref<2x2x1x32xbf16>) outs(%slot : memref<2x2x1x32xbf16, strided<[3072, 1536, 32, 1], offset: ?>>)
  return
}

// Should give the cache with one token replaced, at a position that is an argument.
func.func @cache_write_on_tensors(%cache: tensor<2x2x48x32xbf16>, %k: tensor<2x2x1x32xbf16>, %pos: i64) -> tensor<2x2x48x32xbf16> {
  %p = arith.index_cast %pos : i64 to index
  %r = tensor.insert_slice %k into %cache[0, 0, %p, 0] [2, 2, 1, 32] [1, 1, 1, 1] : tensor<2x2x1x32xbf16> into tensor<2x2x48x32xbf16>
  return %r : tensor<2x2x48x32xbf16>
}

// Should give x[1:] @ w; the start is clamped to the number of rows, as front ends write a slice.
func.func @clamped_slice_of_dynamic_rows(%x: tensor<?x32xf16>, %w: tensor<32x24xf16>) -> (tensor<?x24xf32>) {
  %v1 = arith.constant 0 : index
  %v2 = tensor.dim %x, %v1 : tensor<?x32xf16>
  %v3 = arith.constant 1 : index
  %v4 = arith.minsi %v2, %v3 : index
  %v5 = arith.subi %v2, %v4 : index
  %v6 = tensor.extract_slice %x[%v4, 0] [%v5, 32] [1, 1] : tensor<?x32xf16> to tensor<?x32xf16>
  %v7 = arith.constant 0.0 : f32
  %v8 = tensor.empty(%v5) : tensor<?x24xf32>
  %v9 = linalg.fill ins(%v7 : f32) outs(%v8 : tensor<?x24xf32>) -> tensor<?x24xf32>
  %v10 = linalg.matmul ins(%v6, %w : tensor<?x32xf16>, tensor<32x24xf16>) outs(%v9 : tensor<?x24xf32>) -> tensor<?x24xf32>
  return %v10 : tensor<?x24xf32>
}

// Should give x with element 5 set to 53.
func.func @insert_one_element(%x: tensor<64xf32>) -> (tensor<64xf32>) {
  %v1 = arith.constant 53.0 : f32
  %v2 = arith.constant 5 : index
  %v3 = tensor.insert %v1 into %x[%v2] : tensor<64xf32>
  return %v3 : tensor<64xf32>
}

// Should give x @ w[layer], with layer clamped to 0..2.
func.func @slice_at_runtime_offset(%w: tensor<3x32x40xf16>, %x: tensor<24x32xf16>, %layer: tensor<i32>) -> (tensor<24x40xf32>) {
  %v1 = tensor.extract %layer[] : tensor<i32>
  %v2 = arith.index_cast %v1 : i32 to index
  %v3 = arith.constant 0 : index
  %v4 = arith.maxsi %v2, %v3 : index
  %v5 = arith.constant 2 : index
  %v6 = arith.minsi %v4, %v5 : index
  %v7 = tensor.extract_slice %w[%v6, 0, 0] [1, 32, 40] [1, 1, 1] : tensor<3x32x40xf16> to tensor<32x40xf16>
  %v8 = arith.constant 0.0 : f32
  %v9 = tensor.empty() : tensor<24x40xf32>
  %v10 = linalg.fill ins(%v8 : f32) outs(%v9 : tensor<24x40xf32>) -> tensor<24x40xf32>
  %v11 = linalg.matmul ins(%x, %v7 : tensor<24x32xf16>, tensor<32x40xf16>) outs(%v10 : tensor<24x40xf32>) -> tensor<24x40xf32>
  return %v11 : tensor<24x40xf32>
}

// Others of the same kinds.

// x[-3:], as PyTorch writes it: a start that counts from the end, and the largest integer for an end.
func.func @last_rows(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %back = arith.constant -3 : index
  %most = arith.constant 9223372036854775807 : index
  %n = tensor.dim %x, %c0 : tensor<?x8xf32>
  %from = arith.addi %n, %back : index
  %isBefore = arith.cmpi slt, %from, %c0 : index
  %start = arith.select %isBefore, %c0, %from : index
  %isPast = arith.cmpi sgt, %most, %n : index
  %end = arith.select %isPast, %n, %most : index
  %size = arith.subi %end, %start : index
  %r = tensor.extract_slice %x[%start, 0] [%size, 8] [1, 1] : tensor<?x8xf32> to tensor<?x8xf32>
  return %r : tensor<?x8xf32>
}

// x[::len(y)]
func.func @dynamic_stride(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %step = tensor.dim %y, %c0 : tensor<?xf32>
  %size = arith.ceildivsi %n, %step : index
  %r = tensor.extract_slice %x[0] [%size] [%step] : tensor<?xf32> to tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func @all_but_four(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %one = arith.constant 1.0 : f32
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %size = arith.subi %n, %c4 : index
  %r = tensor.splat %one[%size] : tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func @asserts(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %m = tensor.dim %y, %c0 : tensor<?xf32>
  %isLong = arith.cmpi sge, %n, %c2 : index
  cf.assert %isLong, "x needs two elements"
  %differ = arith.cmpi ne, %n, %m : index
  %isShort = arith.cmpi ult, %m, %c2 : index
  %either = arith.ori %differ, %isShort : i1
  cf.assert %either, "y must be short, or unlike x"
  return %x : tensor<?xf32>
}

func.func @append(%cache: tensor<12x8xf32>, %old: tensor<?x8xf32>, %new: tensor<?x8xf32>) -> tensor<12x8xf32> {
  %c0 = arith.constant 0 : index
  %at = tensor.dim %old, %c0 : tensor<?x8xf32>
  %n = tensor.dim %new, %c0 : tensor<?x8xf32>
  %r = tensor.insert_slice %new into %cache[%at, 0] [%n, 8] [1, 1] : tensor<?x8xf32> into tensor<12x8xf32>
  return %r : tensor<12x8xf32>
}

// x[i] * len(y) + y[i], where y is broadcast as PyTorch writes it.
func.func @dim_in_body(%x: tensor<?xi32>, %y: tensor<?xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x : tensor<?xi32>) {
  ^bb0(%v: i32):
    %n = tensor.dim %y, %c0 : tensor<?xi32>
    %i = linalg.index 0 : index
    %isOne = arith.cmpi eq, %n, %c1 : index
    %j = arith.select %isOne, %c0, %i : index
    %w = tensor.extract %y[%j] : tensor<?xi32>
    %count = arith.index_cast %n : index to i32
    %p = arith.muli %v, %count : i32
    %s = arith.addi %p, %w : i32
    linalg.yield %s : i32
  } -> tensor<?xi32>
  return %r : tensor<?xi32>
}

// An epilogue that adds the number of rows.
func.func @dim_in_epilogue(%x: tensor<?x32xf16>, %w: tensor<32x24xf16>, %c: tensor<?x24xf32>) -> tensor<?x24xf32> {
  %p = linalg.matmul ins(%x, %w : tensor<?x32xf16>, tensor<32x24xf16>) outs(%c : tensor<?x24xf32>) -> tensor<?x24xf32>
  %r = linalg.map ins(%p : tensor<?x24xf32>) outs(%c : tensor<?x24xf32>)
    (%v: f32, %old: f32) {
      %c0 = arith.constant 0 : index
      %n = tensor.dim %x, %c0 : tensor<?x32xf16>
      %i = arith.index_cast %n : index to i32
      %f = arith.sitofp %i : i32 to f32
      %s = arith.addf %v, %f : f32
      linalg.yield %s : f32
    }
  return %r : tensor<?x24xf32>
}

// x[4:] @ w if x has more than four rows, and otherwise 12 / len(x) rows of ones, or one if x is empty.
// Neither the slice nor the division suits the other branch's sizes.
func.func @product_in_branch(%x: tensor<?x32xf16>, %w: tensor<32x24xf16>) -> tensor<?x24xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c12 = arith.constant 12 : index
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %n = tensor.dim %x, %c0 : tensor<?x32xf16>
  %isLong = arith.cmpi sgt, %n, %c4 : index
  %r = scf.if %isLong -> tensor<?x24xf32> {
    %m = arith.subi %n, %c4 : index
    %rows = tensor.extract_slice %x[4, 0] [%m, 32] [1, 1] : tensor<?x32xf16> to tensor<?x32xf16>
    %empty = tensor.empty(%m) : tensor<?x24xf32>
    %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x24xf32>) -> tensor<?x24xf32>
    %p = linalg.matmul ins(%rows, %w : tensor<?x32xf16>, tensor<32x24xf16>) outs(%init : tensor<?x24xf32>) -> tensor<?x24xf32>
    scf.yield %p : tensor<?x24xf32>
  } else {
    %isEmpty = arith.cmpi eq, %n, %c0 : index
    %m = scf.if %isEmpty -> index {
      scf.yield %c1 : index
    } else {
      %q = arith.divui %c12, %n : index
      scf.yield %q : index
    }
    %ones = tensor.splat %one[%m] : tensor<?x24xf32>
    scf.yield %ones : tensor<?x24xf32>
  }
  return %r : tensor<?x24xf32>
}

// Valid, with dynamic sizes that no operand's shape ties together.
func.func @convolution(%x: tensor<?xf32>, %w: tensor<3xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.conv_1d ins(%x, %w : tensor<?xf32>, tensor<3xf32>) outs(%y : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// x[row : row + 2, column : column + 5]
func.func @window(%x: tensor<?x9xf32>, %row: index, %narrow: i32) -> tensor<2x5xf32> {
  %column = arith.index_cast %narrow : i32 to index
  %r = tensor.extract_slice %x[%row, %column] [2, 5] [1, 1] : tensor<?x9xf32> to tensor<2x5xf32>
  return %r : tensor<2x5xf32>
}

// A step of decoding: the cache takes a row, and then a product reads all of it.
!row = memref<32xf16, strided<[1], offset: ?>>
func.func @write_then_read(%cache: memref<24x32xf16>, %k: memref<32xf16>, %pos: index, %w: memref<32x16xf16>, %out: memref<24x16xf32>) {
  %slot = memref.subview %cache[%pos, 0] [1, 32] [1, 1] : memref<24x32xf16> to !row
  memref.copy %k, %slot : memref<32xf16> to !row
  linalg.matmul ins(%cache, %w : memref<24x32xf16>, memref<32x16xf16>) outs(%out : memref<24x16xf32>)
  return
}

// The old elements are still needed when the new ones are written.
func.func @read_then_write(%x: memref<16xf32>, %old: memref<16xf32>, %pos: index) {
  %seven = arith.constant 7.0 : f32
  memref.copy %x, %old : memref<16xf32> to memref<16xf32>
  memref.store %seven, %x[%pos] : memref<16xf32>
  return
}

// x[pos : pos + 600] += x[0 : 600], which overlap.
!moved = memref<600xf32, strided<[1], offset: ?>>
!first = memref<600xf32, strided<[1]>>
func.func @overlapping(%x: memref<700xf32>, %pos: index) {
  %to = memref.subview %x[%pos] [600] [1] : memref<700xf32> to !moved
  %from = memref.subview %x[0] [600] [1] : memref<700xf32> to !first
  %sum = memref.alloc() : memref<600xf32>
  linalg.add ins(%to, %from : !moved, !first) outs(%sum : memref<600xf32>)
  memref.copy %sum, %to : memref<600xf32> to !moved
  return
}

// c[8:32, 4:20] += a @ b
!part = memref<24x16xf32, strided<[21, 1], offset: 172>>
func.func @product_into_subview(%a: memref<24x32xf16>, %b: memref<32x16xf16>, %c: memref<40x21xf32>) {
  %part = memref.subview %c[8, 4] [24, 16] [1, 1] : memref<40x21xf32> to !part
  linalg.matmul ins(%a, %b : memref<24x32xf16>, memref<32x16xf16>) outs(%part : !part)
  return
}
