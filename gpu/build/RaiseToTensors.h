// Brings a function into the one form that the program is built from: values,
// with no effects on memory.

#ifndef HEDDLE_GPU_BUILD_RAISETOTENSORS_H
#define HEDDLE_GPU_BUILD_RAISETOTENSORS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle {

/// The tensors that a memref argument holds at the function's start and its
/// end.
struct Update {
  mlir::Value before, after;

  /// Whether `after` may be stored straight over `before`: only the ops that
  /// lead from one to the other read it, each at the element that it writes.
  bool isInPlace() const;
};

/// Rewrites ops on buffers into ops on tensors, and takes composite ops apart.
/// What is left of a memref is a `bufferization.to_tensor` of an argument.
/// Returns the arguments that are written.
mlir::FailureOr<llvm::SmallVector<Update>>
raiseToTensors(mlir::func::FuncOp function);

} // namespace heddle

#endif // HEDDLE_GPU_BUILD_RAISETOTENSORS_H
