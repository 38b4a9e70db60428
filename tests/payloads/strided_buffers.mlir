// RUN: %python %S/Inputs/check_functions.py %s

// c += a * b on buffers: a is column-major, b has padded rows, and c has an odd row pitch.
// KERNELS: 1
func.func @update(%a: memref<130x72xf32, strided<[1, 136]>>, %b: memref<72x77xf32, strided<[96, 1]>>, %c: memref<130x77xf32>) {
  linalg.matmul ins(%a, %b : memref<130x72xf32, strided<[1, 136]>>, memref<72x77xf32, strided<[96, 1]>>)
                outs(%c : memref<130x77xf32>)
  return
}
