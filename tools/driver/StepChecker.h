// Keeps the payload as steps leave it, has a judge compare it with the
// unscheduled one, and names the first step that changed the result.
//
// Most of the copies wait, since if a later one is right, they were too. So
// that the time stays linear in the payload's size, they stop once they hold
// many ops, and the last copy then stands for all the steps since.

#ifndef HEDDLE_TOOLS_DRIVER_STEPCHECKER_H
#define HEDDLE_TOOLS_DRIVER_STEPCHECKER_H

#include "interpreter/Interpreter.h"
#include "tools/driver/Judge.h"

#include <iosfwd>

namespace heddle::driver {

class StepChecker : public interpreter::StepObserver {
public:
  /// The steps that are compared. Each takes in those before it.
  enum class Scope {
    /// Those that a guard suspects.
    Suspected,
    /// Those that no guard vouches for.
    Doubted,
    Every,
  };

  StepChecker(mlir::ModuleOp payload, mlir::ModuleOp unscheduled, Scope scope)
      : payload(payload), unscheduled(unscheduled), scope(scope) {}

  /// Compares `function` by this judge, and prints each verdict on `out`.
  /// Without this, it makes judges of its own, and prints nothing.
  void appoint(llvm::StringRef function, Judge &judge, std::ostream &out);

  mlir::LogicalResult beforeStep(const interpreter::Step &step) override;
  mlir::LogicalResult afterStep(const interpreter::Step &step) override;

  /// Compares the steps that are still waiting.
  mlir::LogicalResult finish();

  int getCheckedCount() const { return checkedCount; }
  /// A step in the scope that no comparison could judge, or null.
  mlir::Operation *getUnjudgedStep() const { return unjudged; }

private:
  /// A step, and the payload as it left it.
  struct Snapshot {
    mlir::InFlightDiagnostic blame() const;

    mlir::Operation *step;
    llvm::SmallVector<mlir::Operation *> callers;
    std::optional<mlir::Diagnostic> suspicion;
    /// Whether it stands for earlier steps as well.
    bool isShared;
    std::shared_ptr<mlir::OwningOpRef<mlir::ModuleOp>> payload = {};
    /// The functions that the step has changed.
    llvm::SetVector<llvm::StringRef> changed = {};
  };

  /// Gives `pending` its copy of the payload, if that has changed and the CPU
  /// can run it, and lets it wait.
  void takeSnapshot();
  Judge *findJudge(mlir::func::FuncOp function);
  Verdict examine(const Snapshot &snapshot, llvm::StringRef function);
  mlir::LogicalResult settle(llvm::StringRef function);
  mlir::LogicalResult settleAll();

  mlir::ModuleOp payload, unscheduled;
  Scope scope;
  /// By the unscheduled function's name. Null if it can have none.
  llvm::StringMap<Judge *> judges;
  std::vector<std::unique_ptr<Judge>> ownJudges;
  std::ostream *out = nullptr;

  bool isDoubted = false;
  std::optional<Snapshot> pending;
  std::vector<Snapshot> waiting;
  std::shared_ptr<mlir::OwningOpRef<mlir::ModuleOp>> lastSeen;
  /// Of the payload, and of all its copies so far.
  int64_t opCount = 0, copiedOps = 0;
  int checkedCount = 0;
  mlir::Operation *unjudged = nullptr;
};

/// Whether the payload has ops that only a GPU, or the simulator, can run.
bool needsGpu(mlir::ModuleOp payload);

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_STEPCHECKER_H
