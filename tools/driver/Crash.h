// A crash is a fault of Heddle's, and ends as any other does: with "internal
// error" and status 70. It also leaves a reproducer in the temporary folder:
// the command line, then each input file after a line `//--- NAME`, which is
// the form that LLVM's split-file unpacks.

#ifndef HEDDLE_TOOLS_DRIVER_CRASH_H
#define HEDDLE_TOOLS_DRIVER_CRASH_H

#include "interpreter/Interpreter.h"
#include "interpreter/Sources.h"

namespace heddle::driver {

/// Takes over fatal signals and LLVM's fatal errors, for the whole process.
void installCrashHandlers(int argc, char **argv);

/// While it lives, a reproducer holds the files that `sources` has read.
class Reproducer {
public:
  explicit Reproducer(const interpreter::Sources &sources);
  Reproducer(const Reproducer &) = delete;
  ~Reproducer();

private:
  const interpreter::Sources *outer;
};

/// While it lives, a crash names the step that was running.
class CrashWitness : public interpreter::StepObserver {
public:
  ~CrashWitness() override;

  mlir::LogicalResult beforeStep(const interpreter::Step &step) override;
  mlir::LogicalResult afterStep(const interpreter::Step &step) override;
};

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_CRASH_H
