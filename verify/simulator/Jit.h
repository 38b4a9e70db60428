// Compiles instrumented kernels for the CPU, in as little time as it can.

#ifndef HEDDLE_VERIFY_SIMULATOR_JIT_H
#define HEDDLE_VERIFY_SIMULATOR_JIT_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir {
class ExecutionEngine;
} // namespace mlir

namespace heddle::simulator {

/// An exception that a model throws unwinds through the compiled code.
class Jit {
public:
  /// Takes a pointer to each argument.
  using Function = void (*)(void **);

  /// Null after a diagnostic.
  static std::unique_ptr<Jit> compile(mlir::ModuleOp module,
                                      llvm::ArrayRef<std::string> kernels);
  ~Jit();

  Function getKernel(llvm::StringRef name) const { return kernels.at(name); }
  /// The frames of all the module's functions together.
  int64_t getStackBytes() const { return stackBytes; }

private:
  Jit() = default;

  std::unique_ptr<mlir::ExecutionEngine> engine;
  llvm::StringMap<Function> kernels;
  int64_t stackBytes = 0;
};

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_JIT_H
