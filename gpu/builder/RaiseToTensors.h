// Brings a function into the one form that the program is built from: values,
// with no effects on memory.

#ifndef HEDDLE_GPU_BUILDER_RAISETOTENSORS_H
#define HEDDLE_GPU_BUILDER_RAISETOTENSORS_H

#include "gpu/builder/InPlace.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle {

/// Rewrites ops on buffers into ops on tensors, and takes composite ops apart.
/// What is left of a memref is a `bufferization.to_tensor` of an argument.
/// A `tensor.insert_slice` is left only where it may write into an argument.
/// Returns the arguments that are written.
mlir::FailureOr<llvm::SmallVector<Update>>
raiseToTensors(mlir::func::FuncOp function);

} // namespace heddle

#endif // HEDDLE_GPU_BUILDER_RAISETOTENSORS_H
