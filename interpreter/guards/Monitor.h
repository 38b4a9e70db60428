// Holds every step, of whatever kind, to the limits, and to leaving a valid
// payload.

#ifndef HEDDLE_INTERPRETER_GUARDS_MONITOR_H
#define HEDDLE_INTERPRETER_GUARDS_MONITOR_H

#include "interpreter/Interpreter.h"

namespace heddle::interpreter {

class Monitor : public StepObserver {
public:
  explicit Monitor(mlir::ModuleOp payload);

  mlir::LogicalResult beforeStep(const Step &step) override;
  mlir::LogicalResult afterStep(const Step &step) override;

  /// When the payload was last verified.
  int64_t getOpCount() const { return opCount; }

private:
  mlir::LogicalResult verifyPayload(const Step &step);

  mlir::ModuleOp payload;
  int64_t opCount;
  int64_t opLimit;
  int64_t stepCount = 0;
  /// Steps that may have changed the payload since it was last verified.
  int64_t unverifiedSteps = 0;
};

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_GUARDS_MONITOR_H
