// Causal attention in f16, for 2 heads of size 64 and 320 tokens. The sums and the softmax are in f32.
!heads = tensor<2x320x64xf16>
!sums = tensor<2x320x64xf32>
!scores = tensor<2x320x320xf32>
!weights = tensor<2x320x320xf16>
#each = affine_map<(h, i, j) -> (h, i, j)>

func.func @attention(%q: !heads, %k: !heads, %v: !heads) -> !heads {
  %zero = arith.constant 0.0 : f32
  %scale = arith.constant 0.125 : f32
  %minus_infinity = arith.constant 0xFF800000 : f32

  // s = q * transpose(k)
  %scores = tensor.empty() : !scores
  %no_scores = linalg.fill ins(%zero : f32) outs(%scores : !scores) -> !scores
  %s = linalg.batch_matmul indexing_maps = [
      affine_map<(h, m, n, d) -> (h, m, d)>, affine_map<(h, m, n, d) -> (h, n, d)>, affine_map<(h, m, n, d) -> (h, m, n)>]
      ins(%q, %k : !heads, !heads) outs(%no_scores : !scores) -> !scores

  // A query sees no key that comes after it.
  %masked = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%s : !scores) outs(%scores : !scores) {
  ^bb0(%x: f32, %unused: f32):
    %query = linalg.index 1 : index
    %key = linalg.index 2 : index
    %is_seen = arith.cmpi sle, %key, %query : index
    %scaled = arith.mulf %x, %scale : f32
    %score = arith.select %is_seen, %scaled, %minus_infinity : f32
    linalg.yield %score : f32
  } -> !scores

  // o = softmax(masked) * v
  %softmax = linalg.softmax dimension(2) ins(%masked : !scores) outs(%scores : !scores) -> !scores
  %p = arith.truncf %softmax : !scores to !weights
  %sums = tensor.empty() : !sums
  %no_sums = linalg.fill ins(%zero : f32) outs(%sums : !sums) -> !sums
  %sum = linalg.batch_matmul ins(%p, %v : !weights, !heads) outs(%no_sums : !sums) -> !sums
  %o = arith.truncf %sum : !sums to !heads
  return %o : !heads
}
