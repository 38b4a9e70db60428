// An id out of range stops the kernel, unless its element is discarded. -1 is padding here.
// RUN: %python %S/Inputs/values.py %s
#each = affine_map<(i) -> (i)>
func.func @f(%table: tensor<?xf32>, %ids: tensor<4xi64>) -> tensor<4xf32> {
  %zero = arith.constant 0.0 : f32
  %padding = arith.constant -1 : i64
  %empty = tensor.empty() : tensor<4xf32>
  %r = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%ids : tensor<4xi64>) outs(%empty : tensor<4xf32>) {
  ^bb0(%id: i64, %unused: f32):
    %row = arith.index_cast %id : i64 to index
    %x = tensor.extract %table[%row] : tensor<?xf32>
    %isPositive = arith.cmpf ogt, %x, %zero : f32
    %relu = arith.select %isPositive, %x, %zero : f32
    %isPadding = arith.cmpi eq, %id, %padding : i64
    %y = arith.select %isPadding, %zero, %relu : f32
    linalg.yield %y : f32
  } -> tensor<4xf32>
  return %r : tensor<4xf32>
}
