// Gives a payload the meaning that Heddle compiles and checks.
//
//  - A contraction whose float accumulator is narrower than f32 sums in f32,
//    and rounds once at the end. Otherwise the order of the sum, which a
//    schedule is free to choose, would decide the result.
//  - A linalg op with a size of 0 does nothing, and gives way to its initial
//    values.

#ifndef HEDDLE_INTERPRETER_NORMALIZE_H
#define HEDDLE_INTERPRETER_NORMALIZE_H

#include "mlir/IR/BuiltinOps.h"

namespace heddle::interpreter {

/// Returns whether an op with a size of 0 was folded away.
bool normalize(mlir::ModuleOp payload);

/// The same as `--heddle-normalize`, for heddle-opt.
void registerNormalizePass();

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_NORMALIZE_H
