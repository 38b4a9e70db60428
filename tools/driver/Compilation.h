// One request on its way from a file to a scheduled payload.
//
// Here MLIR's way of failing, a diagnostic and a result, meets that of the
// commands, an exception: `require` turns the one into the other.

#ifndef HEDDLE_TOOLS_DRIVER_COMPILATION_H
#define HEDDLE_TOOLS_DRIVER_COMPILATION_H

#include "gpu/Compiler.h"
#include "interpreter/Interpreter.h"
#include "interpreter/Sources.h"
#include "tools/driver/Crash.h"
#include "tools/driver/Request.h"
#include "tools/driver/StepChecker.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle::driver {

/// The input is refused, and a diagnostic has already said why.
struct Refused : std::exception {};

class Compilation {
public:
  /// Hears of each diagnostic before it is printed.
  using Listener =
      std::function<void(const mlir::Diagnostic &, interpreter::Sources &)>;

  /// Reads and normalizes the payload, and links its schedule.
  explicit Compilation(Request request, const Listener &listener = {});

  /// Drops every function that the one requested does not need, and returns a
  /// copy of it that no schedule touches. The first call must precede
  /// `applySchedule`.
  mlir::func::FuncOp getUnscheduledFunction();

  /// Applies the schedule, and then the target's default to the ops that it has
  /// left. Does nothing if there is neither a schedule nor a target. Compares
  /// the steps that no guard vouches for, unless `checker` is to.
  void applySchedule(interpreter::StepObserver *observer = nullptr,
                     StepChecker *checker = nullptr);
  /// One that compares the payload with what it is now.
  StepChecker createChecker(StepChecker::Scope scope);

  bool hasSchedule() const { return bool(schedule); }

  /// Leaves no choice in the schedule: `interpreter::foldKnobs`.
  void foldKnobs() { interpreter::foldKnobs(*schedule); }

  /// The linked schedule, with its knobs set.
  std::string printSchedule() const;
  std::string printPayload() const;

  /// The target's tunable script, linked and with its knobs still open, if that
  /// is the schedule.
  const std::optional<std::string> &getTunableScript() const {
    return tunableScript;
  }

  /// Those of the schedule as it was written.
  const interpreter::KnobOptions &getOpenKnobs() const { return openKnobs; }

  mlir::ModuleOp getPayload() const { return *payload; }
  interpreter::Sources &getSources() { return sources; }

  /// Throws `Refused` if an error has been reported, even by something that
  /// claims success. To fail without one is a fault.
  void require(bool succeeded) const;
  void require(mlir::LogicalResult result) const {
    require(result.succeeded());
  }

  const Request request;
  /// Set when the payload is lowered.
  Losses losses;
  /// A step that the CPU could not judge, and that the simulator has to.
  mlir::Operation *unjudgedStep = nullptr;

private:
  mlir::OwningOpRef<mlir::ModuleOp>
  chooseSchedule(mlir::OwningOpRef<mlir::ModuleOp> ownScript);
  void linkSchedule(mlir::OwningOpRef<mlir::ModuleOp> script);
  /// The script for the ops that the schedule leaves, linked on the first call.
  /// Null if they get none.
  mlir::ModuleOp getScriptForRest();
  void runScript(mlir::ModuleOp script, StepChecker &checker,
                 llvm::ArrayRef<interpreter::StepObserver *> others);

  mlir::MLIRContext context;
  interpreter::Sources sources;
  Reproducer reproducer;
  mlir::SourceMgrDiagnosticHandler printer;
  mlir::ScopedDiagnosticHandler errorCounter;
  int errorCount = 0;
  bool hadEmptyOps = false;
  bool isScheduleBuiltIn = false;

  mlir::OwningOpRef<mlir::ModuleOp> payload, schedule, scriptForRest,
      unscheduled;
  mlir::func::FuncOp unscheduledFunction;
  interpreter::KnobOptions openKnobs;
  std::optional<std::string> tunableScript;
};

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_COMPILATION_H
