// (5 - 10) / 4 + 3 is 2.
// RUN: %python %S/Inputs/values.py %s
func.func @f(%a0: tensor<?xf32>) -> (tensor<?xf32>) {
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
