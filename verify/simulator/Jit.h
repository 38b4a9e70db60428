// Compiles instrumented kernels for the CPU, in as little time as it can.

#ifndef HEDDLE_VERIFY_SIMULATOR_JIT_H
#define HEDDLE_VERIFY_SIMULATOR_JIT_H

#include "verify/simulator/HostCode.h"
#include "verify/simulator/Instrument.h"

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace heddle::simulator {

/// An exception that a model throws unwinds through the compiled code.
class Jit {
public:
  /// Takes a pointer to each argument.
  using Function = void (*)(void **);

  /// Compiles the module into `code`, unless that is for this CPU already, and
  /// links it. Null after a diagnostic.
  static std::unique_ptr<Jit> create(mlir::ModuleOp module,
                                     const Instrumentation &instrumentation,
                                     llvm::ArrayRef<std::string> kernels,
                                     HostCode &code);
  ~Jit();

  Function getKernel(llvm::StringRef name) const { return kernels.at(name); }
  /// The frames of all the module's functions together.
  int64_t getStackBytes() const { return stackBytes; }

private:
  Jit();
  llvm::Error link(llvm::StringRef object, llvm::ArrayRef<std::string> names);

  std::unique_ptr<llvm::orc::LLJIT> engine;
  /// The variable that `kTableSymbol` names.
  const void *const *table = nullptr;
  llvm::StringMap<Function> kernels;
  int64_t stackBytes = 0;
};

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_JIT_H
