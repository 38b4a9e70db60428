// A few blocks of a result of 8 GiB are checked in little memory.
// RUN: prlimit --data=2500000000 heddle check %s --target sm_90a | FileCheck %s
// CHECK: simulated in {{.*}} samples of 2152960000 elements are exact
func.func @main(%a: tensor<46400x16xf16>, %b: tensor<16x46400xf16>) -> (tensor<46400x46400xf32>) {
  %v1 = arith.constant 0.0 : f32
  %v2 = tensor.empty() : tensor<46400x46400xf32>
  %v3 = linalg.fill ins(%v1 : f32) outs(%v2 : tensor<46400x46400xf32>) -> tensor<46400x46400xf32>
  %v4 = linalg.matmul ins(%a, %b : tensor<46400x16xf16>, tensor<16x46400xf16>) outs(%v3 : tensor<46400x46400xf32>) -> tensor<46400x46400xf32>
  return %v4 : tensor<46400x46400xf32>
}
