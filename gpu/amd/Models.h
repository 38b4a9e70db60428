// The parts of the back end.

#ifndef HEDDLE_GPU_AMD_MODELS_H
#define HEDDLE_GPU_AMD_MODELS_H

#include "gpu/threads/ThreadBuilder.h"

namespace heddle::amd {

void attachPlatform(mlir::MLIRContext &context);
void attachMatrixCores(mlir::MLIRContext &context);

/// Replaces approximate ops, and conversions of fp8, with their instructions.
void lowerFloatOps(mlir::LLVM::LLVMFuncOp function);

mlir::FailureOr<GeneratedCode>
generateHsaco(mlir::ModuleOp threads, const Target &target, CodeLevel level);

} // namespace heddle::amd

#endif // HEDDLE_GPU_AMD_MODELS_H
