// What a function's arguments mean to whoever calls it, be that a launcher or
// the reference.

#ifndef HEDDLE_GPU_ABI_ARGUMENTS_H
#define HEDDLE_GPU_ABI_ARGUMENTS_H

#include "runtime/bundle/ElementType.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle {

/// The element type of a buffer that holds a `type`, if there is one. A scalar
/// is a buffer of rank 0.
std::optional<runtime::ElementType> getBufferType(mlir::Type type);

/// The memref arguments that the function writes, directly or through views.
llvm::SmallVector<unsigned> getWrittenArguments(mlir::func::FuncOp function);

} // namespace heddle

#endif // HEDDLE_GPU_ABI_ARGUMENTS_H
