// RUN: heddle apply %s | FileCheck %s --check-prefix=ALL
// ALL: @first
// ALL: @second
// ALL: @helper

// RUN: heddle apply %s --function second | FileCheck %s --check-prefix=SECOND --implicit-check-not=@first
// SECOND: func.func @second
// SECOND: func.func private @helper

// RUN: heddle check %s --function @first --target sm_80 | FileCheck %s --check-prefix=FIRST
// FIRST: comparing with the unscheduled @first

// RUN: not heddle check %s 2>&1 | FileCheck %s --check-prefix=SEVERAL
// RUN: not heddle compile %s --target sm_90a --schedule %S/Inputs/fma.mlir -o %t 2>&1 | FileCheck %s --check-prefix=SEVERAL
// SEVERAL: error: this file has several functions: first, second, helper; choose one with --function

// RUN: not heddle apply %s --function secnd 2>&1 | FileCheck %s --check-prefix=TYPO
// TYPO: error: this file has no function 'secnd'; did you mean 'second'?

// RUN: echo 'func.func private @declared()' | not heddle check - 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: error: this file defines no function at its top level

func.func @first(%x: tensor<4xf32>) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}
func.func @second(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = call @helper(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
func.func private @helper(%x: tensor<4xf32>) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}
