// Runs the payload on the CPU after each step that changed it, and stops the
// schedule at the first step that changed the result.
//
// A large problem is sampled, and only the tiles that hold a sample are run. A
// payload with no such tiles would take long, so it waits: if a later step is
// right, that one was too. A variant of the function is right at any size, so
// each runs on the same inputs.

#ifndef HEDDLE_TOOLS_DRIVER_STEPCHECKER_H
#define HEDDLE_TOOLS_DRIVER_STEPCHECKER_H

#include "interpreter/Interpreter.h"
#include "simulator/reference/Expectation.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <iosfwd>
#include <map>

namespace heddle::driver {

class StepChecker : public interpreter::StepObserver {
public:
  /// Prints a line on `out` for each step that it finds right.
  StepChecker(mlir::ModuleOp payload, llvm::StringRef function,
              std::span<const runtime::Array> inputs,
              const reference::Expectation &wanted, std::ostream &out);

  mlir::LogicalResult afterStep(const interpreter::Step &step) override;

  /// Checks the steps that are still waiting.
  mlir::LogicalResult finish();

  int getCheckedCount() const { return checkedCount; }

private:
  /// A step, and the payload as it left it.
  struct Snapshot {
    mlir::InFlightDiagnostic blame() const;
    mlir::func::FuncOp getFunction() const;

    mlir::Operation *step;
    llvm::SmallVector<mlir::Operation *> callers;
    mlir::OwningOpRef<mlir::ModuleOp> payload;
    /// The one that is checked, or a variant of it.
    std::string function;
  };

  /// Throws `runtime::Error` if the payload fails. Null after a diagnostic.
  std::optional<reference::Comparison>
  run(const Snapshot &snapshot, const reference::Expectation &expected) const;
  mlir::LogicalResult check(const Snapshot &snapshot,
                            const reference::Expectation &expected);
  mlir::LogicalResult checkOrPostpone(Snapshot snapshot);

  mlir::ModuleOp payload;
  llvm::StringRef function;
  std::span<const runtime::Array> inputs;
  const reference::Expectation &wanted;
  std::ostream &out;

  /// Fewer samples than `wanted`, if that is sampled: each costs a whole tile.
  std::optional<reference::Expectation> fewSamples;

  mlir::OwningOpRef<mlir::ModuleOp> lastSeen;
  /// By function.
  std::map<std::string, std::vector<Snapshot>> waiting;
  int checkedCount = 0;
};

/// Whether the payload has ops that only a GPU, or the simulator, can run.
bool needsGpu(mlir::ModuleOp payload);

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_STEPCHECKER_H
