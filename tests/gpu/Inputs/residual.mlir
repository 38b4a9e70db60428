!t = tensor<?x?xf16>

func.func @residual(%a: !t, %b: !t, %r: !t) -> !t {
  %zero = arith.constant 0.0 : f16
  %init = linalg.fill ins(%zero : f16) outs(%r : !t) -> !t
  %c = linalg.matmul ins(%a, %b : !t, !t) outs(%init : !t) -> !t
  %sum = linalg.add ins(%c, %r : !t, !t) outs(%r : !t) -> !t
  return %sum : !t
}
