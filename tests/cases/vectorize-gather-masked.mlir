// EXPECT: ok: out[i][j] = table[j] with a masked 1x8 vector
// RUN: heddle apply %s 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: heddle check %s | FileCheck %s --check-prefix=SAME
// CHECK: vector.mask {{.*}} vector<1x8xi1> -> vector<1x8xf32>
// SAME: after transform.structured.vectorize: all 6 elements are exact
func.func @spread(%table: tensor<6xf32>, %out: tensor<1x6xf32>) -> tensor<1x6xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      outs(%out : tensor<1x6xf32>) {
  ^bb0(%o: f32):
    %j = linalg.index 1 : index
    %e = tensor.extract %table[%j] : tensor<6xf32>
    linalg.yield %e : f32
  } -> tensor<1x6xf32>
  return %r : tensor<1x6xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.generic"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.structured.vectorize %op vector_sizes [1, 8] {vectorize_nd_extract} : !transform.any_op
    transform.yield
  }
}
