// (5 - 10) / 4 is -1.
// RUN: %python %S/Inputs/values.py %s
func.func @f(%a0: tensor<?xi32>) -> (tensor<?xi32>) {
  %v1 = arith.constant 0 : index
  %v2 = tensor.dim %a0, %v1 : tensor<?xi32>
  %v3 = arith.constant 10 : index
  %v4 = arith.subi %v2, %v3 : index
  %v5 = arith.constant 4 : index
  %v6 = arith.divsi %v4, %v5 : index
  %v7 = tensor.empty(%v2) : tensor<?xi32>
  %v8 = linalg.generic {indexing_maps = [affine_map<(m) -> (m)>, affine_map<(m) -> (m)>], iterator_types = ["parallel"]}
      ins(%a0 : tensor<?xi32>) outs(%v7 : tensor<?xi32>) {
  ^bb0(%x0: i32, %o: i32):
    %q = arith.index_cast %v6 : index to i32
    %r = arith.addi %x0, %q : i32
    linalg.yield %r : i32
  } -> tensor<?xi32>
  return %v8 : tensor<?xi32>
}
