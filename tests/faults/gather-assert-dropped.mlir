// An index outside the table stops the kernel, as the assertion asks.
// RUN: %python %S/Inputs/values.py %s
func.func @f(%a0: tensor<5xf32>, %a1: tensor<4xi64>) -> (tensor<4xf32>) {
  %v1 = tensor.empty() : tensor<4xf32>
  %v2 = linalg.generic {indexing_maps = [affine_map<(m) -> (m)>, affine_map<(m) -> (m)>], iterator_types = ["parallel"]}
      ins(%a1 : tensor<4xi64>) outs(%v1 : tensor<4xf32>) {
  ^bb0(%x0: i64, %o: f32):
    %i = arith.index_cast %x0 : i64 to index
    %n = arith.constant 5 : index
    %ok = arith.cmpi ult, %i, %n : index
    cf.assert %ok, "index out of range"
    %r = tensor.extract %a0[%i] : tensor<5xf32>
    linalg.yield %r : f32
  } -> tensor<4xf32>
  return %v2 : tensor<4xf32>
}
