// No tile divides 200x328x136.
!a = tensor<200x136xf16>
!b = tensor<136x328xf16>
!f16 = tensor<200x328xf16>
!f32 = tensor<200x328xf32>

func.func @fill_f16(%a: !a, %b: !b) -> !f16 {
  %zero = arith.constant 0.0 : f16
  %empty = tensor.empty() : !f16
  %init = linalg.fill ins(%zero : f16) outs(%empty : !f16) -> !f16
  %c = linalg.matmul ins(%a, %b : !a, !b) outs(%init : !f16) -> !f16
  return %c : !f16
}

func.func @fill_f32(%a: !a, %b: !b) -> !f32 {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : !f32) -> !f32
  %c = linalg.matmul ins(%a, %b : !a, !b) outs(%init : !f32) -> !f32
  return %c : !f32
}

func.func @add_f16(%a: !a, %b: !b, %init: !f16) -> !f16 {
  %c = linalg.matmul ins(%a, %b : !a, !b) outs(%init : !f16) -> !f16
  return %c : !f16
}

func.func @add_f32(%a: !a, %b: !b, %init: !f32) -> !f32 {
  %c = linalg.matmul ins(%a, %b : !a, !b) outs(%init : !f32) -> !f32
  return %c : !f32
}
