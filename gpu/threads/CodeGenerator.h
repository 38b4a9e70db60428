// LLVM's optimizer and code generator, as every back end uses them.

#ifndef HEDDLE_GPU_THREADS_CODEGENERATOR_H
#define HEDDLE_GPU_THREADS_CODEGENERATOR_H

#include "gpu/GeneratedCode.h"

#include "mlir/IR/BuiltinOps.h"

namespace heddle {

/// Translates and optimizes a module whose ops all have translations. Gives its
/// LLVM IR if `level` asks for that, and else its assembly. LLVM's target must
/// have been initialized.
mlir::FailureOr<GeneratedCode> generateAssembly(mlir::ModuleOp module,
                                                llvm::StringRef triple,
                                                llvm::StringRef processor,
                                                llvm::StringRef features,
                                                CodeLevel level);

} // namespace heddle

#endif // HEDDLE_GPU_THREADS_CODEGENERATOR_H
