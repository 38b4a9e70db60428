// Four products in a row, each with a kernel of its own. Later ones reuse the workspace of earlier ones.
!x = tensor<4000x64xbf16>
!w = tensor<64x64xbf16>
func.func @layers(%x0: !x, %w1: !w, %w2: !w, %w3: !w, %w4: !w) -> !x {
  %zero = arith.constant 0.0 : bf16
  %empty = tensor.empty() : !x
  %init = linalg.fill ins(%zero : bf16) outs(%empty : !x) -> !x
  %x1 = linalg.matmul ins(%x0, %w1 : !x, !w) outs(%init : !x) -> !x
  %x2 = linalg.matmul ins(%x1, %w2 : !x, !w) outs(%init : !x) -> !x
  %x3 = linalg.matmul ins(%x2, %w3 : !x, !w) outs(%init : !x) -> !x
  %x4 = linalg.matmul ins(%x3, %w4 : !x, !w) outs(%init : !x) -> !x
  return %x4 : !x
}
