// Runs a payload, scheduled or not, on the CPU through upstream's lowering.

#ifndef HEDDLE_VERIFY_REFERENCE_CPUFUNCTION_H
#define HEDDLE_VERIFY_REFERENCE_CPUFUNCTION_H

#include "runtime/bundle/Array.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <memory>
#include <span>

namespace heddle::reference {

class CpuFunction {
public:
  /// Works on a copy of `function`; the context must outlive the result.
  /// Returns null after a diagnostic if the function cannot run on the CPU.
  /// Its products are faster if the `sparse` arguments are mostly zeros.
  static std::unique_ptr<CpuFunction> compile(mlir::func::FuncOp function,
                                              llvm::ArrayRef<int> sparse = {});
  ~CpuFunction();

  /// Takes an array for each argument, and changes none. Returns the results,
  /// then the memref arguments that the function writes. Throws
  /// `runtime::Error` if the inputs do not suit the function, or if an
  /// assertion in it fails.
  std::vector<runtime::Array> run(std::span<const runtime::Array> inputs) const;

private:
  struct Compiled;
  explicit CpuFunction(std::unique_ptr<Compiled> compiled);
  std::unique_ptr<Compiled> compiled;
};

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_CPUFUNCTION_H
