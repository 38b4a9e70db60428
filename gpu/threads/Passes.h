// The passes from tile IR to what each thread does, in the order that they run.

#ifndef HEDDLE_GPU_THREADS_PASSES_H
#define HEDDLE_GPU_THREADS_PASSES_H

#include "gpu/ir/Hardware.h"

namespace heddle::tile {

/// These three hand the ops that need a back end to it.
mlir::LogicalResult lowerProducts(KernelOp kernel, const Target &target);
mlir::LogicalResult lowerCopies(KernelOp kernel, const Target &target);
mlir::LogicalResult lowerBlockOps(KernelOp kernel, const Target &target);

/// Replaces each register tile with a thread's elements of it.
mlir::LogicalResult distribute(KernelOp kernel, const Target &target);

/// Converts integers of a few bits to floats with no conversion instruction.
mlir::LogicalResult convertFields(KernelOp kernel, const Target &target);

/// Replaces the kernel with an `llvm.func` that has a `tile.launch` attribute.
mlir::LogicalResult makeFunction(KernelOp kernel, const Target &target);

/// Leaves only the `llvm` dialect and the vendor's in such a function.
mlir::LogicalResult convertToLLVM(mlir::LLVM::LLVMFuncOp function,
                                  const Target &target);

} // namespace heddle::tile

#endif // HEDDLE_GPU_THREADS_PASSES_H
