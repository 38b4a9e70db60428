// Which elementwise values are stored once, instead of being computed in each
// kernel that reads them.
//
// Computing costs no kernel and no workspace, and is the rule. But a model's
// residual stream is a sum over all the layers so far, and every later layer
// reads it. So a value is stored where that moves fewer bytes.

#ifndef HEDDLE_GPU_BUILD_REUSE_H
#define HEDDLE_GPU_BUILD_REUSE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle {

llvm::DenseSet<mlir::Value> findValuesWorthStoring(mlir::func::FuncOp function);

} // namespace heddle

#endif // HEDDLE_GPU_BUILD_REUSE_H
