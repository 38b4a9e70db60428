// The step would make unsigned casts signed.
// RUN: not heddle compile %s --target sm_80 -o %t 2>&1 | FileCheck %s
// CHECK: error: a named op would lose this one's unsigned casts
func.func @f(%a0: tensor<1x5x5x2xi8>, %a1: tensor<3x3x2x4xi8>) -> (tensor<1x3x3x4xi32>) {
  %v1 = arith.constant 0 : i32
  %v2 = tensor.empty() : tensor<1x3x3x4xi32>
  %v3 = linalg.fill ins(%v1 : i32) outs(%v2 : tensor<1x3x3x4xi32>) -> tensor<1x3x3x4xi32>
  %v4 = linalg.generic {indexing_maps = [affine_map<(n,h,w,f,r,s,c) -> (n,h+r,w+s,c)>, affine_map<(n,h,w,f,r,s,c) -> (r,s,c,f)>, affine_map<(n,h,w,f,r,s,c) -> (n,h,w,f)>], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]}
      ins(%a0, %a1 : tensor<1x5x5x2xi8>, tensor<3x3x2x4xi8>) outs(%v3 : tensor<1x3x3x4xi32>) {
  ^bb0(%x0: i8, %x1: i8, %o: i32):
    %p = arith.extui %x0 : i8 to i32
    %q = arith.extui %x1 : i8 to i32
    %m = arith.muli %p, %q : i32
    %r = arith.addi %o, %m : i32
    linalg.yield %r : i32
  } -> tensor<1x3x3x4xi32>
  return %v4 : tensor<1x3x3x4xi32>
}
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %g = transform.structured.match ops{["linalg.generic"]} in %root : (!op) -> !op
    %s = transform.structured.specialize %g : (!op) -> !op
    transform.yield
  }
}
