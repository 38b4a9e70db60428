// Each 32 elements along K share a scale.
!a = tensor<200x16x32xf4E2M1FN>
!b = tensor<136x16x32xf4E2M1FN>
!sa = tensor<200x16xf8E8M0FNU>
!sb = tensor<136x16xf8E8M0FNU>
!c = tensor<200x136xf32>
func.func @mxfp4(%a: !a, %b: !b, %sa: !sa, %sb: !sb) -> !c {
  %zeros = arith.constant dense<0.0> : !c
  %c = linalg.generic {
      indexing_maps = [affine_map<(m, n, g, k) -> (m, g, k)>, affine_map<(m, n, g, k) -> (n, g, k)>,
                       affine_map<(m, n, g, k) -> (m, g)>, affine_map<(m, n, g, k) -> (n, g)>,
                       affine_map<(m, n, g, k) -> (m, n)>],
      iterator_types = ["parallel", "parallel", "reduction", "reduction"]}
      ins(%a, %b, %sa, %sb : !a, !b, !sa, !sb) outs(%zeros : !c) {
  ^bb0(%x: f4E2M1FN, %y: f4E2M1FN, %s: f8E8M0FNU, %t: f8E8M0FNU, %sum: f32):
    %l = arith.scaling_extf %x, %s : f4E2M1FN, f8E8M0FNU to f32
    %r = arith.scaling_extf %y, %t : f4E2M1FN, f8E8M0FNU to f32
    %term = arith.mulf %l, %r : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> !c
  return %c : !c
}
