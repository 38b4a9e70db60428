// A crash is a fault of Heddle's, and ends as any other does: with "internal
// error" and status 70.

#ifndef HEDDLE_TOOLS_DRIVER_CRASH_H
#define HEDDLE_TOOLS_DRIVER_CRASH_H

#include "interpreter/Interpreter.h"

namespace heddle::driver {

/// Takes over fatal signals and LLVM's fatal errors, for the whole process.
void installCrashHandlers();

/// While it lives, a crash names the step that was running.
class CrashWitness : public interpreter::StepObserver {
public:
  ~CrashWitness() override;

  mlir::LogicalResult beforeStep(const interpreter::Step &step) override;
  mlir::LogicalResult afterStep(const interpreter::Step &step) override;
};

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_CRASH_H
