// Runs a script over a payload, and lets observers watch each step.
//
// Upstream's TransformState does the work, and has no hooks: an include or a
// loop applies the steps inside it by itself. So for the time of a run, each
// step stands between two probes, which are transform ops too:
//
//     transform.heddle.probe %mm       // calls beforeStep
//     %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 256]
//     transform.heddle.probe           // calls afterStep
//
// That reaches every step, however it came to run. The first probe reads the
// step's handles, so TransformState refuses a dead one before an observer can
// look at it. It can also skip the step, by putting a third probe in its place.

#ifndef HEDDLE_INTERPRETER_INTERPRETER_H
#define HEDDLE_INTERPRETER_INTERPRETER_H

#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"
#include "mlir/IR/BuiltinOps.h"

namespace heddle::interpreter {

/// A message under construction, which stands for success.
struct Suspicion {
  template <typename Part>
  Suspicion operator<<(Part &&part) const {
    if (message)
      *message << std::forward<Part>(part);
    return *this;
  }
  operator mlir::LogicalResult() const { return mlir::success(); }

  /// Null if the step is suspected already.
  mlir::Diagnostic *message = nullptr;
};

struct Step {
  mlir::Operation *op;
  /// The includes, loops and the like that led here, outermost first.
  llvm::ArrayRef<mlir::Operation *> callers;
  /// Matchers run on many ops, change nothing, and fail as a matter of course.
  bool isInMatcher;
  const mlir::transform::TransformState &state;
  /// Keeps handles up to date, for an observer that changes the payload.
  mlir::RewriterBase &rewriter;
  /// What a guard fears of this step, if anything.
  std::optional<mlir::Diagnostic> &suspicion;

  /// Whether it may change the payload by itself, and not through other steps.
  bool mayChangePayload() const;
  /// Whether it is one of Heddle's steps, and not upstream's.
  bool isOwn() const;

  /// An error at the step, with notes at the op that it was applied to, if
  /// any, and at its callers.
  mlir::InFlightDiagnostic emitError(mlir::Operation *payload = nullptr) const;
  /// Lets the step run. The message becomes the error if a comparison then
  /// finds that it has changed the result.
  Suspicion suspect(mlir::Operation *payload = nullptr) const;
};

/// A tracer, a checker or a guard. One that fails must have reported an error,
/// and ends the run. It must not throw.
class StepObserver {
public:
  virtual ~StepObserver() = default;

  /// Asked first. No observer hears more of a step that is skipped, and its
  /// results are empty.
  virtual bool skipsStep(const Step &) { return false; }
  /// The step's operands are alive.
  virtual mlir::LogicalResult beforeStep(const Step &) {
    return mlir::success();
  }
  /// The step's results are alive. Not called if the step's failure ends its
  /// sequence.
  virtual mlir::LogicalResult afterStep(const Step &) {
    return mlir::success();
  }
};

/// Runs a linked script whose knobs are set, and verifies the payload. Fails
/// too if a step reports an error and yet claims to have succeeded. Leaves the
/// script as it was.
mlir::LogicalResult
applySchedule(mlir::ModuleOp script, mlir::ModuleOp payload,
              llvm::ArrayRef<StepObserver *> observers = {});

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_INTERPRETER_H
