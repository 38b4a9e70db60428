// Gives a payload the form and the meaning that Heddle schedules, compiles and
// checks. Each step is a file of `normalize/`, and `normalize/Steps.h` says
// what it does.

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
