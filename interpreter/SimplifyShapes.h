// Clears away what exporters write around dynamic sizes, so that a payload has
// the ops that it would have with static ones.
//
// PyTorch's exporter allows for any size being negative, or being 1 and
// broadcast. So sizes pass through casts, selects and assertions, each op reads
// its inputs through a `tensor.extract` at `size == 1 ? 0 : index`, and a view
// is a `tensor.reshape`. gpu/analysis/Sizes.h proves most of that idle.

#ifndef HEDDLE_INTERPRETER_SIMPLIFYSHAPES_H
#define HEDDLE_INTERPRETER_SIMPLIFYSHAPES_H

#include "mlir/IR/BuiltinOps.h"

namespace heddle::interpreter {

/// Leaves a function that has none of this as it is.
void simplifyShapes(mlir::ModuleOp payload);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_SIMPLIFYSHAPES_H
