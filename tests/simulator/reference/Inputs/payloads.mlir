// The compiled payload and the reference must agree on each public function.
// Those marked `test.exact` need no tolerance on small integers.

#id = affine_map<(m, n) -> (m, n)>
#row = affine_map<(m, n) -> (m)>
#column = affine_map<(m, n) -> (n)>
#mk = affine_map<(m, n, k) -> (m, k)>
#nk = affine_map<(m, n, k) -> (n, k)>
#mn = affine_map<(m, n, k) -> (m, n)>

func.func private @product(%a: tensor<?x?xbf16>, %b: tensor<?x?xbf16>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %m = tensor.dim %a, %c0 : tensor<?x?xbf16>
  %n = tensor.dim %b, %c0 : tensor<?x?xbf16>
  %empty = tensor.empty(%m, %n) : tensor<?x?xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x?xf32>) -> tensor<?x?xf32>
  %c = linalg.matmul indexing_maps = [#mk, #nk, #mn] ins(%a, %b : tensor<?x?xbf16>, tensor<?x?xbf16>)
      outs(%init : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %c : tensor<?x?xf32>
}

func.func @truncated(%a: tensor<19x333xbf16>, %b: tensor<23x333xbf16>) -> tensor<?x?xbf16> attributes {test.exact} {
  %x = tensor.cast %a : tensor<19x333xbf16> to tensor<?x?xbf16>
  %y = tensor.cast %b : tensor<23x333xbf16> to tensor<?x?xbf16>
  %c = call @product(%x, %y) : (tensor<?x?xbf16>, tensor<?x?xbf16>) -> tensor<?x?xf32>
  %d = arith.truncf %c : tensor<?x?xf32> to tensor<?x?xbf16>
  return %d : tensor<?x?xbf16>
}

func.func @two_layers(%a: tensor<19x41xbf16>, %b: tensor<23x41xbf16>) -> tensor<?x?xf32> {
  %x = tensor.cast %a : tensor<19x41xbf16> to tensor<?x?xbf16>
  %w = tensor.cast %b : tensor<23x41xbf16> to tensor<?x?xbf16>
  %c = call @product(%x, %w) : (tensor<?x?xbf16>, tensor<?x?xbf16>) -> tensor<?x?xf32>
  %erf = math.erf %c : tensor<?x?xf32>
  %gated = arith.mulf %c, %erf : tensor<?x?xf32>
  %h = arith.truncf %gated : tensor<?x?xf32> to tensor<?x?xbf16>
  %d = call @product(%h, %h) : (tensor<?x?xbf16>, tensor<?x?xbf16>) -> tensor<?x?xf32>
  return %d : tensor<?x?xf32>
}

func.func @batched_fp8(%a: tensor<3x5x70xf8E4M3FN>, %b: tensor<3x70x7xf8E5M2>, %c: tensor<3x5x7xf32>) -> tensor<3x5x7xf32>
    attributes {test.exact} {
  %d = linalg.batch_matmul ins(%a, %b : tensor<3x5x70xf8E4M3FN>, tensor<3x70x7xf8E5M2>)
      outs(%c : tensor<3x5x7xf32>) -> tensor<3x5x7xf32>
  return %d : tensor<3x5x7xf32>
}

func.func @narrow_accumulator(%a: tensor<5x17xf16>, %x: tensor<17xf16>, %y: tensor<5xf16>) -> tensor<5xf16>
    attributes {test.exact} {
  %z = linalg.matvec ins(%a, %x : tensor<5x17xf16>, tensor<17xf16>) outs(%y : tensor<5xf16>) -> tensor<5xf16>
  return %z : tensor<5xf16>
}

func.func @wrapping(%a: tensor<5x90xi8>, %b: tensor<90x7xi8>, %c: tensor<5x7xi16>) -> tensor<5x7xi16> attributes {test.exact} {
  %d = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %b : tensor<5x90xi8>, tensor<90x7xi8>)
      outs(%c : tensor<5x7xi16>) -> tensor<5x7xi16>
  return %d : tensor<5x7xi16>
}

func.func @requantized(%a: tensor<9x40xi8>, %b: tensor<40x11xi8>, %c: tensor<9x11xi32>, %scale: tensor<11xf32>, %shift: f32)
    -> tensor<9x11xi8> attributes {test.exact} {
  %low = arith.constant -128.0 : f32
  %high = arith.constant 127.0 : f32
  %d = linalg.matmul ins(%a, %b : tensor<9x40xi8>, tensor<40x11xi8>) outs(%c : tensor<9x11xi32>) -> tensor<9x11xi32>
  %empty = tensor.empty() : tensor<9x11xi8>
  %q = linalg.generic {indexing_maps = [#id, #column, #id], iterator_types = ["parallel", "parallel"]}
      ins(%d, %scale : tensor<9x11xi32>, tensor<11xf32>) outs(%empty : tensor<9x11xi8>) {
  ^bb0(%sum: i32, %s: f32, %out: i8):
    %0 = arith.sitofp %sum : i32 to f32
    %1 = arith.mulf %0, %s : f32
    %2 = arith.subf %1, %shift : f32
    %3 = math.roundeven %2 : f32
    %4 = arith.maximumf %3, %low : f32
    %5 = arith.minnumf %4, %high : f32
    %6 = arith.fptosi %5 : f32 to i8
    linalg.yield %6 : i8
  } -> tensor<9x11xi8>
  return %q : tensor<9x11xi8>
}

func.func @convolution(%image: tensor<1x9x8x3xf32>, %filter: tensor<3x2x3x4xf32>, %out: tensor<1x4x6x4xf32>)
    -> tensor<1x4x6x4xf32> attributes {test.exact} {
  %r = linalg.conv_2d_nhwc_hwcf {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}
      ins(%image, %filter : tensor<1x9x8x3xf32>, tensor<3x2x3x4xf32>) outs(%out : tensor<1x4x6x4xf32>) -> tensor<1x4x6x4xf32>
  return %r : tensor<1x4x6x4xf32>
}

func.func @long_sum(%x: tensor<70001xf64>, %y: tensor<70001xf64>, %z: tensor<f64>) -> tensor<f64> attributes {test.exact} {
  %r = linalg.dot ins(%x, %y : tensor<70001xf64>, tensor<70001xf64>) outs(%z : tensor<f64>) -> tensor<f64>
  return %r : tensor<f64>
}

func.func @softmax(%x: tensor<7x33xf32>) -> tensor<7x33xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<7x33xf32>) outs(%x : tensor<7x33xf32>) -> tensor<7x33xf32>
  return %y : tensor<7x33xf32>
}

func.func @argmax(%x: tensor<7x33xf16>) -> tensor<7xi64> attributes {test.exact} {
  %least = arith.constant dense<0xFC00> : tensor<7xf16>
  %none = arith.constant dense<-1> : tensor<7xi64>
  %r:2 = linalg.generic {indexing_maps = [#id, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<7x33xf16>) outs(%least, %none : tensor<7xf16>, tensor<7xi64>) {
  ^bb0(%v: f16, %best: f16, %where: i64):
    %n = linalg.index 1 : index
    %here = arith.index_cast %n : index to i64
    %better = arith.cmpf ogt, %v, %best : f16
    %0 = arith.select %better, %v, %best : f16
    %1 = arith.select %better, %here, %where : i64
    linalg.yield %0, %1 : f16, i64
  } -> (tensor<7xf16>, tensor<7xi64>)
  return %r#1 : tensor<7xi64>
}

func.func @functions(%x: tensor<200xf32>) -> (tensor<200xf32>, tensor<200xf32>, tensor<200xf32>, tensor<200xf32>) {
  %0 = math.exp %x : tensor<200xf32>
  %1 = math.log1p %0 : tensor<200xf32>
  %2 = math.tanh %1 : tensor<200xf32>
  %3 = math.rsqrt %0 : tensor<200xf32>
  %4 = math.powf %3, %x : tensor<200xf32>
  %5 = math.sin %0 : tensor<200xf32>
  %6 = math.copysign %5, %x : tensor<200xf32>
  %7 = math.sqrt %0 : tensor<200xf32>
  %8 = arith.divf %x, %7 : tensor<200xf32>
  return %2, %4, %6, %8 : tensor<200xf32>, tensor<200xf32>, tensor<200xf32>, tensor<200xf32>
}

func.func @bits(%x: tensor<200xi8>, %y: tensor<200xi8>, %h: tensor<200xf16>)
    -> (tensor<200xi8>, tensor<200xi1>, tensor<200xf16>, tensor<200xi16>) attributes {test.exact} {
  %three = arith.constant dense<3> : tensor<200xi8>
  %0 = arith.muli %x, %y : tensor<200xi8>
  %1 = arith.shrui %0, %three : tensor<200xi8>
  %2 = arith.floordivsi %y, %three : tensor<200xi8>
  %3 = arith.xori %1, %2 : tensor<200xi8>
  %4 = arith.cmpi ult, %x, %y : tensor<200xi8>
  %5 = arith.uitofp %x : tensor<200xi8> to tensor<200xf16>
  %6 = arith.bitcast %h : tensor<200xf16> to tensor<200xi16>
  return %3, %4, %5, %6 : tensor<200xi8>, tensor<200xi1>, tensor<200xf16>, tensor<200xi16>
}

func.func @views(%x: tensor<6x12xf32>) -> (tensor<2x4x4x3xf32>, tensor<4x24xf32>) attributes {test.exact} {
  %seven = arith.constant 7.0 : f32
  %weights = arith.constant dense_resource<weights> : tensor<2xf32>
  %part = tensor.extract_slice %x[1, 2] [2, 4] [3, 2] : tensor<6x12xf32> to tensor<2x4xf32>
  %flat = tensor.collapse_shape %part [[0, 1]] : tensor<2x4xf32> into tensor<8xf32>
  %longer = tensor.concat dim(0) %weights, %flat : (tensor<2xf32>, tensor<8xf32>) -> tensor<10xf32>
  %patched = tensor.insert_slice %longer into %x[4, 1] [1, 10] [1, 1] : tensor<10xf32> into tensor<6x12xf32>
  %e0 = tensor.empty() : tensor<2x4x4x3xf32>
  %packed = linalg.pack %patched padding_value(%seven : f32) inner_dims_pos = [0, 1] inner_tiles = [4, 3] into %e0
      : tensor<6x12xf32> -> tensor<2x4x4x3xf32>
  %e1 = tensor.empty() : tensor<4x24xf32>
  %moved = linalg.generic {indexing_maps = [affine_map<(m, n) -> (5 - m, n floordiv 2)>, #id],
                           iterator_types = ["parallel", "parallel"]}
      ins(%patched : tensor<6x12xf32>) outs(%e1 : tensor<4x24xf32>) {
  ^bb0(%v: f32, %out: f32):
    %n = linalg.index 1 : index
    %i = affine.apply affine_map<(n) -> (n mod 10)>(%n)
    %w = tensor.extract %longer[%i] : tensor<10xf32>
    %sum = arith.addf %v, %w : f32
    linalg.yield %sum : f32
  } -> tensor<4x24xf32>
  return %packed, %moved : tensor<2x4x4x3xf32>, tensor<4x24xf32>
}

func.func @buffers(%a: memref<5x9xf32, strided<[1, 8]>>, %b: memref<9x3xf32>, %c: memref<7x6xf32>) attributes {test.exact} {
  %part = memref.subview %c[1, 0] [5, 3] [1, 2] : memref<7x6xf32> to memref<5x3xf32, strided<[6, 2], offset: 6>>
  linalg.matmul ins(%a, %b : memref<5x9xf32, strided<[1, 8]>>, memref<9x3xf32>)
      outs(%part : memref<5x3xf32, strided<[6, 2], offset: 6>>)
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %v = memref.load %c[%c2, %c2] : memref<7x6xf32>
  memref.store %v, %c[%c0, %c0] : memref<7x6xf32>
  return
}

func.func @running_sums(%x: tensor<600x4xf32>) -> tensor<600x4xf32> attributes {test.exact} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = arith.constant 600 : index
  %zero = arith.constant 0.0 : f32
  %r = scf.for %i = %c1 to %end step %c1 iter_args(%t = %x) -> tensor<600x4xf32> {
    %before = arith.subi %i, %c1 : index
    %a = vector.transfer_read %t[%before, %c0], %zero : tensor<600x4xf32>, vector<5xf32>
    %b = vector.transfer_read %t[%i, %c0], %zero : tensor<600x4xf32>, vector<5xf32>
    %sum = arith.addf %a, %b : vector<5xf32>
    %next = vector.transfer_write %sum, %t[%i, %c0] : vector<5xf32>, tensor<600x4xf32>
    scf.yield %next : tensor<600x4xf32>
  }
  return %r : tensor<600x4xf32>
}

{-# dialect_resources: {builtin: {weights: "0x040000000000803F00000040"}} #-}
