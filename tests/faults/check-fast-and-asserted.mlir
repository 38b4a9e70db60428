// A right kernel passes: the inputs meet the assertion, and `fast` does not regroup the sums.
// RUN: heddle check %s --target sm_90a | FileCheck %s
// CHECK: f32[64] from 1 to 4
// With no schedule and no target, nothing would be compared.
// RUN: not heddle check %s 2>&1 | FileCheck %s --check-prefix=NOTHING
// NOTHING: error: there is nothing to compare
func.func @f(%x: tensor<64xf32>, %y: tensor<64xf32>) -> tensor<64xf32> {
  %zero = arith.constant 0.0 : f32
  %large = arith.constant 1000.0 : f32
  %r = linalg.map ins(%x, %y : tensor<64xf32>, tensor<64xf32>) outs(%x : tensor<64xf32>) (%a: f32, %b: f32, %unused: f32) {
    %isPositive = arith.cmpf ogt, %a, %zero : f32
    cf.assert %isPositive, "x must be positive"
    %up = arith.addf %b, %large fastmath<fast> : f32
    %down = arith.subf %up, %large fastmath<fast> : f32
    linalg.yield %down : f32
  }
  return %r : tensor<64xf32>
}
