// Which elementwise values are stored once, instead of being computed in each
// kernel that reads them.
//
// Computing costs no kernel and no workspace, and is the rule. But a model's
// residual stream is a sum over all the layers so far, and every later layer
// reads it. So a value is stored where that moves fewer bytes.

#ifndef HEDDLE_GPU_BUILDER_REUSE_H
#define HEDDLE_GPU_BUILDER_REUSE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle {

llvm::DenseSet<mlir::Value> findValuesWorthStoring(mlir::func::FuncOp function);

/// Values to compute first, in their order, so that nothing is built from a
/// long chain of ops that are still to be built. Where a chain has no value
/// that is stored anyway, this adds one to `stored`.
llvm::SmallVector<mlir::Value>
findMilestones(mlir::func::FuncOp function,
               llvm::DenseSet<mlir::Value> &stored);

} // namespace heddle

#endif // HEDDLE_GPU_BUILDER_REUSE_H
