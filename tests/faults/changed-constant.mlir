// A limit of 6 becomes 60, which only large inputs show. @branch has no reference.
// RUN: not heddle compile %s --function relu6 --target sm_80 -o %t 2>&1 | FileCheck %s
// RUN: not heddle compile %s --function branch --target sm_80 -o %t 2>&1 | FileCheck %s
// CHECK: error: transform.structured.replace changed the result
// RUN: sed 's/60.0/6.0/' %s > %t.mlir
// RUN: heddle compile %t.mlir --function relu6 --target sm_80 -o %t 2>&1 | FileCheck %s --check-prefix=SAME
// RUN: heddle compile %t.mlir --function branch --target sm_80 -o %t 2>&1 | FileCheck %s --check-prefix=SAME
// SAME-NOT: warning
// SAME: 1 kernel
func.func @relu6(%x: tensor<64xf32>) -> tensor<64xf32> {
  %six = arith.constant {limit} 6.0 : f32
  %r = linalg.map ins(%x : tensor<64xf32>) outs(%x : tensor<64xf32>) (%in: f32, %unused: f32) {
    %y = arith.minimumf %in, %six : f32
    linalg.yield %y : f32
  }
  return %r : tensor<64xf32>
}
func.func @branch(%x: tensor<64xf32>) -> tensor<64xf32> {
  %six = arith.constant {limit} 6.0 : f32
  %r = linalg.map ins(%x : tensor<64xf32>) outs(%x : tensor<64xf32>) (%in: f32, %unused: f32) {
    %isHigh = arith.cmpf ogt, %in, %six : f32
    %y = scf.if %isHigh -> f32 {
      scf.yield %six : f32
    } else {
      scf.yield %in : f32
    }
    linalg.yield %y : f32
  }
  return %r : tensor<64xf32>
}
transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
  %six = transform.structured.match attributes {limit} in %root : (!transform.any_op) -> !transform.any_op
  transform.structured.replace %six { arith.constant 60.0 : f32 } : (!transform.any_op) -> !transform.any_op
  transform.yield
}
