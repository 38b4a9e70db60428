// Each 16 elements along K share a scale.
!a = tensor<200x32x16xf4E2M1FN>
!b = tensor<136x32x16xf4E2M1FN>
!sa = tensor<200x32xf8E4M3FN>
!sb = tensor<136x32xf8E4M3FN>
!c = tensor<200x136xf32>
func.func @nvfp4(%a: !a, %b: !b, %sa: !sa, %sb: !sb) -> !c {
  %zeros = arith.constant dense<0.0> : !c
  %c = linalg.generic {
      indexing_maps = [affine_map<(m, n, g, k) -> (m, g, k)>, affine_map<(m, n, g, k) -> (n, g, k)>,
                       affine_map<(m, n, g, k) -> (m, g)>, affine_map<(m, n, g, k) -> (n, g)>,
                       affine_map<(m, n, g, k) -> (m, n)>],
      iterator_types = ["parallel", "parallel", "reduction", "reduction"]}
      ins(%a, %b, %sa, %sb : !a, !b, !sa, !sb) outs(%zeros : !c) {
  ^bb0(%x: f4E2M1FN, %y: f4E2M1FN, %s: f8E4M3FN, %t: f8E4M3FN, %sum: f32):
    %x32 = arith.extf %x : f4E2M1FN to f32
    %s32 = arith.extf %s : f8E4M3FN to f32
    %s_unsigned = math.absf %s32 : f32
    %l = arith.mulf %x32, %s_unsigned : f32
    %y32 = arith.extf %y : f4E2M1FN to f32
    %t32 = arith.extf %t : f8E4M3FN to f32
    %t_unsigned = math.absf %t32 : f32
    %r = arith.mulf %y32, %t_unsigned : f32
    %term = arith.mulf %l, %r : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> !c
  return %c : !c
}
