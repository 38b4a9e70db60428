// A lowered payload as machine code, and the services that it calls.

#ifndef HEDDLE_VERIFY_REFERENCE_CPUPROGRAM_H
#define HEDDLE_VERIFY_REFERENCE_CPUPROGRAM_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/DenseSet.h"

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace heddle::reference {

/// Owns the memory of one call, so that a failed assertion leaks none.
class Heap {
public:
  Heap() = default;
  Heap(const Heap &) = delete;
  ~Heap();

  /// All ones, which is a NaN, so that an element that nobody wrote shows.
  /// Returns null if there is no memory.
  void *allocate(size_t bytes);
  void release(void *block);

private:
  llvm::DenseSet<void *> blocks;
};

class CpuProgram {
public:
  /// Takes what `lowerForCpu` made. Returns null after a diagnostic.
  static std::unique_ptr<CpuProgram> compile(mlir::ModuleOp module,
                                             std::vector<std::string> messages);
  ~CpuProgram();

  /// Calls `kEntry`. Throws `runtime::Error` if an assertion fails, or memory
  /// runs out.
  void call(llvm::ArrayRef<void *> arguments, Heap &heap) const;

private:
  std::unique_ptr<llvm::orc::LLJIT> jit;
  void (*entry)(void *const *) = nullptr;
  std::vector<std::string> messages;
};

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_CPUPROGRAM_H
