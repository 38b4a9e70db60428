// A mixture of 4 experts in f16. Expert e has the rows of x from offsets[e] up to offsets[e + 1], perhaps none,
// and multiplies them by the transpose of w[e].
//
// The rows go into blocks of 64 that have one expert each. Expert e starts at block offsets[e] / 64 + e, which leaves
// room for the short last block of each expert before it. So 200 / 64 + 4 = 7 blocks are always enough.
!rows = tensor<200x128xf16>
!experts = tensor<4x96x128xf16>
!row_blocks = tensor<7x64x128xf16>
!weight_blocks = tensor<7x96x128xf16>
!sums = tensor<7x64x96xf32>
!result = tensor<200x96xf16>
#each = affine_map<(i) -> (i)>
#search = {indexing_maps = [affine_map<(i, e) -> (e)>, affine_map<(i, e) -> (i)>], iterator_types = ["parallel", "reduction"]}
#gather_blocks = {indexing_maps = [affine_map<(b, i, k) -> (b)>, affine_map<(b, i, k) -> (b, i, k)>],
                  iterator_types = ["parallel", "parallel", "parallel"]}
#gather_rows = {indexing_maps = [affine_map<(r, n) -> (r)>, affine_map<(r, n) -> (r, n)>], iterator_types = ["parallel", "parallel"]}

func.func @experts(%x: !rows, %w: !experts, %offsets: tensor<5xi32>) -> !result {
  %height = arith.constant 64 : index
  %last_row = arith.constant 199 : index
  %starts = tensor.extract_slice %offsets[0] [4] [1] : tensor<5xi32> to tensor<4xi32>

  // A block's expert is the last one that starts no later.
  %each_block = arith.constant dense<0> : tensor<7xindex>
  %expert = linalg.generic #search ins(%starts : tensor<4xi32>) outs(%each_block : tensor<7xindex>) {
  ^bb0(%offset: i32, %so_far: index):
    %b = linalg.index 0 : index
    %e = linalg.index 1 : index
    %start = arith.index_castui %offset : i32 to index
    %full_blocks = arith.divui %start, %height : index
    %first_block = arith.addi %full_blocks, %e : index
    %has_started = arith.cmpi ule, %first_block, %b : index
    %found = arith.select %has_started, %e, %so_far : index
    linalg.yield %found : index
  } -> tensor<7xindex>

  // Block b of expert e starts at row (b - e) * 64 + offsets[e] % 64.
  %first_row = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%expert : tensor<7xindex>) outs(%each_block : tensor<7xindex>) {
  ^bb0(%e: index, %unused: index):
    %b = linalg.index 0 : index
    %offset = tensor.extract %starts[%e] : tensor<4xi32>
    %start = arith.index_castui %offset : i32 to index
    %row = affine.apply affine_map<(b, e, start) -> ((b - e) * 64 + start mod 64)>(%b, %e, %start)
    linalg.yield %row : index
  } -> tensor<7xindex>

  // Each block's rows and weights. The rows past an expert's end are multiplied too, and never read.
  %no_rows = tensor.empty() : !row_blocks
  %xb = linalg.generic #gather_blocks ins(%first_row : tensor<7xindex>) outs(%no_rows : !row_blocks) {
  ^bb0(%first: index, %unused: f16):
    %i = linalg.index 1 : index
    %k = linalg.index 2 : index
    %row = arith.addi %first, %i : index
    %clamped = arith.minui %row, %last_row : index
    %element = tensor.extract %x[%clamped, %k] : !rows
    linalg.yield %element : f16
  } -> !row_blocks
  %no_weights = tensor.empty() : !weight_blocks
  %wb = linalg.generic #gather_blocks ins(%expert : tensor<7xindex>) outs(%no_weights : !weight_blocks) {
  ^bb0(%e: index, %unused: f16):
    %n = linalg.index 1 : index
    %k = linalg.index 2 : index
    %element = tensor.extract %w[%e, %n, %k] : !experts
    linalg.yield %element : f16
  } -> !weight_blocks

  // yb = xb * transpose(wb)
  %zeros = arith.constant dense<0.0> : !sums
  %yb = linalg.batch_matmul indexing_maps = [
      affine_map<(b, m, n, k) -> (b, m, k)>, affine_map<(b, m, n, k) -> (b, n, k)>, affine_map<(b, m, n, k) -> (b, m, n)>]
      ins(%xb, %wb : !row_blocks, !weight_blocks) outs(%zeros : !sums) -> !sums

  // Among the rows of all the blocks, row r of expert e has the place r + e * 64 - offsets[e] % 64.
  %each_row = arith.constant dense<0> : tensor<200xindex>
  %places = linalg.generic #search ins(%starts : tensor<4xi32>) outs(%each_row : tensor<200xindex>) {
  ^bb0(%offset: i32, %so_far: index):
    %r = linalg.index 0 : index
    %e = linalg.index 1 : index
    %start = arith.index_castui %offset : i32 to index
    %place = affine.apply affine_map<(r, e, start) -> (r + e * 64 - start mod 64)>(%r, %e, %start)
    %has_started = arith.cmpi ule, %start, %r : index
    %found = arith.select %has_started, %place, %so_far : index
    linalg.yield %found : index
  } -> tensor<200xindex>
  %no_result = tensor.empty() : !result
  %y = linalg.generic #gather_rows ins(%places : tensor<200xindex>) outs(%no_result : !result) {
  ^bb0(%place: index, %unused: f16):
    %b = arith.divui %place, %height : index
    %i = arith.remui %place, %height : index
    %n = linalg.index 1 : index
    %sum = tensor.extract %yb[%b, %i, %n] : !sums
    %rounded = arith.truncf %sum : f32 to f16
    linalg.yield %rounded : f16
  } -> !result
  return %y : !result
}
