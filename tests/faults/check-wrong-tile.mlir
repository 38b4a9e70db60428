// The script adds 1000 to one tile of 256, which samples would miss.
// RUN: not heddle check %s --target sm_80 2>&1 | FileCheck %s
// RUN: not heddle compile %s --target sm_80 -o %t 2>&1 | FileCheck %s
// CHECK: structured.replace changed the result: {{.*}} found 1000
func.func @f(%a0: tensor<2048x2048xf16>, %a1: tensor<2048x2048xf16>) -> (tensor<2048x2048xf32>) {
  %v1 = arith.constant 0.0 : f32
  %v2 = tensor.empty() : tensor<2048x2048xf32>
  %v3 = linalg.fill ins(%v1 : f32) outs(%v2 : tensor<2048x2048xf32>) -> tensor<2048x2048xf32>
  %v4 = linalg.matmul  ins(%a0, %a1 : tensor<2048x2048xf16>, tensor<2048x2048xf16>) outs(%v3 : tensor<2048x2048xf32>) -> tensor<2048x2048xf32>
  %v5 = tensor.empty() : tensor<2048x2048xf32>
  %v6 = linalg.generic {indexing_maps = [affine_map<(m,n) -> (m,n)>, affine_map<(m,n) -> (m,n)>], iterator_types = ["parallel", "parallel"]}
      ins(%v4 : tensor<2048x2048xf32>) outs(%v5 : tensor<2048x2048xf32>) {
  ^bb0(%x0: f32, %o: f32):
    %bad = arith.constant {victim} 0.0 : f32
    %zero = arith.constant 0.0 : f32
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %t = arith.constant 128 : index
    %ti = arith.divui %i, %t : index
    %tj = arith.divui %j, %t : index
    %wi = arith.constant 5 : index
    %wj = arith.constant 1 : index
    %p = arith.cmpi eq, %ti, %wi : index
    %q = arith.cmpi eq, %tj, %wj : index
    %pq = arith.andi %p, %q : i1
    %s = arith.select %pq, %bad, %zero : f32
    %r = arith.addf %x0, %s : f32
    linalg.yield %r : f32
  } -> tensor<2048x2048xf32>
  return %v6 : tensor<2048x2048xf32>
}
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %c = transform.structured.match attributes {victim} in %root : (!op) -> !op
    %d = transform.structured.replace %c { arith.constant 1000.0 : f32 } : (!op) -> !op
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }
}
