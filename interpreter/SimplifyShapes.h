// Clears away what PyTorch's exporter wraps around a reshape of dynamic sizes.
//
// It allows for any size being -1, "infer this one", and so gives a
// `tensor.reshape` whose sizes pass through selects and divisions. No size of a
// tensor is negative, so those fold. What is left is said with
// `tensor.collapse_shape` and `tensor.expand_shape`.

#ifndef HEDDLE_INTERPRETER_SIMPLIFYSHAPES_H
#define HEDDLE_INTERPRETER_SIMPLIFYSHAPES_H

#include "mlir/IR/BuiltinOps.h"

namespace heddle::interpreter {

/// Leaves a payload that has no `tensor.reshape` as it is.
void simplifyShapes(mlir::ModuleOp payload);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_SIMPLIFYSHAPES_H
