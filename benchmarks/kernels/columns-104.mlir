// Columns 104 and up of the result's rows are the caller's, and must stay as they are.
func.func @columns(%a: memref<256x128xf16>, %b: memref<128x104xf16>, %c: memref<256x104xf32, strided<[512, 1]>>) {
  linalg.matmul ins(%a, %b : memref<256x128xf16>, memref<128x104xf16>) outs(%c : memref<256x104xf32, strided<[512, 1]>>)
  return
}
