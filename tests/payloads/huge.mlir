// Problems whose offsets or grids outgrow 32 and 16 bits. On a GPU, `heddle compile --with-checks`
// and `heddle-run verify` check each at its corners and edges; the largest takes 9 GB.
// DEFINE: %{compile} = heddle compile %s --target sm_80 --emit=llvm --function

// An input, then a result, of more than 2^31 elements. These are only compiled: the distance
// between rows of tiles, millions of elements, must be multiplied in 64 bits.
// RUN: %{compile} large_input | FileCheck %s
// RUN: %{compile} large_result | FileCheck %s
// CHECK-NOT: mul {{.*}}i32 %{{.*}}, {{[0-9]{7,} *$}}
// CHECK:     mul {{.*}}i64 %{{.*}}, {{[0-9]{7,} *$}}
// CHECK-NOT: mul {{.*}}i32 %{{.*}}, {{[0-9]{7,} *$}}
func.func @large_input(%a: tensor<66000x32776xf16>, %b: tensor<32776x64xf16>) -> tensor<66000x64xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<66000x64xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<66000x64xf32>) -> tensor<66000x64xf32>
  %r = linalg.matmul ins(%a, %b : tensor<66000x32776xf16>, tensor<32776x64xf16>)
      outs(%init : tensor<66000x64xf32>) -> tensor<66000x64xf32>
  return %r : tensor<66000x64xf32>
}

func.func @large_result(%a: tensor<47000x32xf16>, %b: tensor<32x47000xf16>) -> tensor<47000x47000xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<47000x47000xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<47000x47000xf32>) -> tensor<47000x47000xf32>
  %r = linalg.matmul ins(%a, %b : tensor<47000x32xf16>, tensor<32x47000xf16>)
      outs(%init : tensor<47000x47000xf32>) -> tensor<47000x47000xf32>
  return %r : tensor<47000x47000xf32>
}

// More tiles than a grid's second or third axis holds, down the rows and then as batches.
// RUN: heddle compile %s --function many_rows --target gfx942 --emit=manifest | FileCheck %s --check-prefix=ROWS
// ROWS: "grid": [{{[0-9]{5,} *}}, 1, 1]
func.func @many_rows(%a: tensor<17000000x16xf16>, %b: tensor<16x16xf16>) -> tensor<17000000x16xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<17000000x16xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<17000000x16xf32>) -> tensor<17000000x16xf32>
  %r = linalg.matmul ins(%a, %b : tensor<17000000x16xf16>, tensor<16x16xf16>)
      outs(%init : tensor<17000000x16xf32>) -> tensor<17000000x16xf32>
  return %r : tensor<17000000x16xf32>
}

// RUN: heddle check %s --function many_batches --target sm_80 --kernel-only
// RUN: heddle check %s --function many_batches --target gfx942 --kernel-only
func.func @many_batches(%a: tensor<70000x8x16xf16>, %b: tensor<70000x16x8xf16>) -> tensor<70000x8x8xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<70000x8x8xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<70000x8x8xf32>) -> tensor<70000x8x8xf32>
  %r = linalg.batch_matmul ins(%a, %b : tensor<70000x8x16xf16>, tensor<70000x16x8xf16>)
      outs(%init : tensor<70000x8x8xf32>) -> tensor<70000x8x8xf32>
  return %r : tensor<70000x8x8xf32>
}
