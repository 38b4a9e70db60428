// DEFINE: %{apply} = heddle apply %S/Inputs/matmul.mlir --schedule %s

// A knob takes what the script selects, else its first option.
// RUN: %{apply} | FileCheck %s --check-prefix=UNSET
// UNSET: module attributes {test.engine = "vector", test.fast = false, test.plain, test.scale = 5.000000e-01 : f64, test.stages = 3 : i64}
// UNSET: arith.constant 16 : index

// RUN: %{apply} --set rows=8 --set stages=2 --set engine=tma --set fast=true --set scale=2.5 --set style=1 \
// RUN:   | FileCheck %s --check-prefix=SET
// SET: module attributes {test.engine = "tma", test.fancy, test.fast = true, test.scale = 2.500000e+00 : f64, test.stages = 2 : i64}
// SET: arith.constant 8 : index

// RUN: not %{apply} --set stage=2 2>&1 | FileCheck %s --check-prefix=TYPO
// TYPO: error: this schedule has no knob 'stage'; did you mean 'stages'?

// RUN: not %{apply} --set warps=2 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: this schedule has no knob 'warps'; choose from rows, stages, engine, fast, scale, style

// RUN: not %{apply} --set rows=12 2>&1 | FileCheck %s --check-prefix=VALUE
// RUN: not %{apply} --set style=2 2>&1 | FileCheck %s --check-prefix=REGION

// RUN: sed 's/array<i64: 16, 8>/16/' %s > %t.mlir
// RUN: not heddle apply %S/Inputs/matmul.mlir --schedule %t.mlir 2>&1 | FileCheck %s --check-prefix=NO-LIST
// NO-LIST: error: the knob 'rows' needs a list of options, such as [64, 128]

// RUN: not heddle apply %S/Inputs/promote_operands.mlir --set rows=8 2>&1 | FileCheck %s --check-prefix=NO-KNOBS
// NO-KNOBS: error: this schedule has no knob 'rows', nor any other

// RUN: not heddle apply %S/Inputs/matmul.mlir --set rows=8 2>&1 | FileCheck %s --check-prefix=NO-SCHEDULE
// NO-SCHEDULE: error: there is no schedule for --set to act on

!op = !transform.any_op
!any = !transform.any_param
!int = !transform.param<i64>
transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
  // VALUE: knobs.mlir:[[@LINE+1]]:11: error: the knob 'rows' takes one of 16, 8, not '12'
  %rows = transform.tune.knob<"rows"> options = array<i64: 16, 8> -> !int
  %stages = transform.tune.knob<"stages"> = 3 from options = [2, 3] -> !any
  %engine = transform.tune.knob<"engine"> options = ["vector", "tma"] -> !any
  %fast = transform.tune.knob<"fast"> options = [false, true] -> !any
  %scale = transform.tune.knob<"scale"> options = [0.5, 2.5] -> !any
  transform.annotate %root "test.stages" = %stages : !op, !any
  transform.annotate %root "test.engine" = %engine : !op, !any
  transform.annotate %root "test.fast" = %fast : !op, !any
  transform.annotate %root "test.scale" = %scale : !op, !any

  // REGION: knobs.mlir:[[@LINE+1]]:3: error: the knob 'style' takes one of 0, 1, not '2'
  transform.tune.alternatives<"style"> {
    transform.annotate %root "test.plain" : !op
  }, {
    transform.annotate %root "test.fancy" : !op
  }

  %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
  %tile, %loop = transform.structured.tile_using_for %mm tile_sizes [%rows] : (!op, !int) -> (!op, !op)
  transform.yield
}
