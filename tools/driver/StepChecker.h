// Runs the payload on the CPU after each step that changed it, and stops the
// schedule at the first step that changed the result.

#ifndef HEDDLE_TOOLS_DRIVER_STEPCHECKER_H
#define HEDDLE_TOOLS_DRIVER_STEPCHECKER_H

#include "interpreter/Interpreter.h"
#include "simulator/reference/Expectation.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <iosfwd>

namespace heddle::driver {

class StepChecker : public interpreter::StepObserver {
public:
  /// Prints a line on `out` for each step that it finds right.
  StepChecker(mlir::ModuleOp payload, llvm::StringRef function,
              std::span<const runtime::Array> inputs,
              const reference::Expectation &wanted, std::ostream &out);

  mlir::LogicalResult afterStep(const interpreter::Step &step) override;

  int getCheckedCount() const { return checkedCount; }

private:
  mlir::FailureOr<reference::Comparison> compare(const interpreter::Step &step);

  mlir::ModuleOp payload;
  llvm::StringRef function;
  std::span<const runtime::Array> inputs;
  const reference::Expectation &wanted;
  std::ostream &out;

  mlir::OwningOpRef<mlir::ModuleOp> lastChecked;
  int checkedCount = 0;
};

/// Whether the payload has ops that only a GPU, or the simulator, can run.
bool needsGpu(mlir::ModuleOp payload);

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_STEPCHECKER_H
