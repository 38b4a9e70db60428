!t = tensor<4096x4096xbf16>

func.func @residual(%a: !t, %b: !t, %r: !t) -> !t {
  %zero = arith.constant 0.0 : bf16
  %empty = tensor.empty() : !t
  %init = linalg.fill ins(%zero : bf16) outs(%empty : !t) -> !t
  %c = linalg.matmul ins(%a, %b : !t, !t) outs(%init : !t) -> !t
  %sum = linalg.add ins(%c, %r : !t, !t) outs(%empty : !t) -> !t
  return %sum : !t
}
