// The script turns the last ReLU into max(x, 1000). The inputs must stay finite to show it.
// RUN: not heddle check %s --target sm_80 2>&1 | FileCheck %s
// CHECK: structured.replace changed the result: {{.*}} found 1000
func.func @f(%a0: tensor<16x1024xf16>, %a1: tensor<1024x1024xf16>) -> (tensor<16x1024xf16>) {
  %v1 = arith.constant 0.0 : f32
  %v2 = tensor.empty() : tensor<16x1024xf32>
  %v3 = linalg.fill ins(%v1 : f32) outs(%v2 : tensor<16x1024xf32>) -> tensor<16x1024xf32>
  %v4 = linalg.matmul  ins(%a0, %a1 : tensor<16x1024xf16>, tensor<1024x1024xf16>) outs(%v3 : tensor<16x1024xf32>) -> tensor<16x1024xf32>
  %v5 = tensor.empty() : tensor<16x1024xf16>
  %v6 = linalg.generic {indexing_maps = [affine_map<(m,n) -> (m,n)>, affine_map<(m,n) -> (m,n)>], iterator_types = ["parallel", "parallel"]}
      ins(%v4 : tensor<16x1024xf32>) outs(%v5 : tensor<16x1024xf16>) {
  ^bb0(%x0: f32, %o: f16):
    %z = arith.constant 0.0 : f32
    %t = arith.maximumf %x0, %z : f32
    %r = arith.truncf %t : f32 to f16
    linalg.yield %r : f16
  } -> tensor<16x1024xf16>
  %v7 = arith.constant 0.0 : f32
  %v8 = tensor.empty() : tensor<16x1024xf32>
  %v9 = linalg.fill ins(%v7 : f32) outs(%v8 : tensor<16x1024xf32>) -> tensor<16x1024xf32>
  %v10 = linalg.matmul  ins(%v6, %a1 : tensor<16x1024xf16>, tensor<1024x1024xf16>) outs(%v9 : tensor<16x1024xf32>) -> tensor<16x1024xf32>
  %v11 = tensor.empty() : tensor<16x1024xf16>
  %v12 = linalg.generic {indexing_maps = [affine_map<(m,n) -> (m,n)>, affine_map<(m,n) -> (m,n)>], iterator_types = ["parallel", "parallel"]}
      ins(%v10 : tensor<16x1024xf32>) outs(%v11 : tensor<16x1024xf16>) {
  ^bb0(%x0: f32, %o: f16):
    %z = arith.constant 0.0 : f32
    %t = arith.maximumf %x0, %z : f32
    %r = arith.truncf %t : f32 to f16
    linalg.yield %r : f16
  } -> tensor<16x1024xf16>
  %v13 = arith.constant 0.0 : f32
  %v14 = tensor.empty() : tensor<16x1024xf32>
  %v15 = linalg.fill ins(%v13 : f32) outs(%v14 : tensor<16x1024xf32>) -> tensor<16x1024xf32>
  %v16 = linalg.matmul  ins(%v12, %a1 : tensor<16x1024xf16>, tensor<1024x1024xf16>) outs(%v15 : tensor<16x1024xf32>) -> tensor<16x1024xf32>
  %v17 = tensor.empty() : tensor<16x1024xf16>
  %v18 = linalg.generic {indexing_maps = [affine_map<(m,n) -> (m,n)>, affine_map<(m,n) -> (m,n)>], iterator_types = ["parallel", "parallel"]}
      ins(%v16 : tensor<16x1024xf32>) outs(%v17 : tensor<16x1024xf16>) {
  ^bb0(%x0: f32, %o: f16):
    %z = arith.constant 0.0 : f32
    %t = arith.maximumf %x0, %z : f32
    %r = arith.truncf %t : f32 to f16
    linalg.yield %r : f16
  } -> tensor<16x1024xf16>
  %v19 = arith.constant 0.0 : f32
  %v20 = tensor.empty() : tensor<16x1024xf32>
  %v21 = linalg.fill ins(%v19 : f32) outs(%v20 : tensor<16x1024xf32>) -> tensor<16x1024xf32>
  %v22 = linalg.matmul  ins(%v18, %a1 : tensor<16x1024xf16>, tensor<1024x1024xf16>) outs(%v21 : tensor<16x1024xf32>) -> tensor<16x1024xf32>
  %v23 = tensor.empty() : tensor<16x1024xf16>
  %v24 = linalg.generic {indexing_maps = [affine_map<(m,n) -> (m,n)>, affine_map<(m,n) -> (m,n)>], iterator_types = ["parallel", "parallel"]}
      ins(%v22 : tensor<16x1024xf32>) outs(%v23 : tensor<16x1024xf16>) {
  ^bb0(%x0: f32, %o: f16):
    %z = arith.constant {victim} 0.0 : f32
    %t = arith.maximumf %x0, %z : f32
    %r = arith.truncf %t : f32 to f16
    linalg.yield %r : f16
  } -> tensor<16x1024xf16>
  return %v24 : tensor<16x1024xf16>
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
