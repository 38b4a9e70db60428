// A kernel clamps every index, so that it reads nothing but its own tensors.
// An element from a clamped index is not the one that was asked for, though,
// and must not reach a result. It may be read and then discarded:
//
//     %x = tensor.extract %table[%id]
//     %y = arith.select %isPadding, %zero, %x
//     cf.assert (%isPadding or %id < rows)       <- added

#ifndef HEDDLE_GPU_BUILDER_INDEXCHECKS_H
#define HEDDLE_GPU_BUILDER_INDEXCHECKS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle {

/// Adds such an assertion to each body whose reads no launch can check.
void assertIndices(mlir::func::FuncOp function);

} // namespace heddle

#endif // HEDDLE_GPU_BUILDER_INDEXCHECKS_H
