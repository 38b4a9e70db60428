!in = tensor<?x?xf8E5M2>
!out = tensor<?x?xf32>

func.func @exp(%a: !in, %b: !in, %init: !out) -> !out {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c = linalg.matmul ins(%a, %b : !in, !in) outs(%init : !out) -> !out
  %m = tensor.dim %c, %c0 : !out
  %n = tensor.dim %c, %c1 : !out
  %empty = tensor.empty(%m, %n) : !out
  %exp = linalg.exp ins(%c : !out) outs(%empty : !out) -> !out
  return %exp : !out
}
