// A step on an empty handle does nothing. That is most likely a slip, and earns
// a warning, unless the payload had an op with a size of 0. Normalization has
// then folded away what the script looks for, and such steps are skipped.

#ifndef HEDDLE_INTERPRETER_GUARDS_IDLESTEPS_H
#define HEDDLE_INTERPRETER_GUARDS_IDLESTEPS_H

#include "interpreter/Interpreter.h"
#include "interpreter/Sources.h"

namespace heddle::interpreter {

class IdleSteps : public StepObserver {
public:
  IdleSteps(const Sources &sources, bool hadEmptyOps)
      : sources(sources), hadEmptyOps(hadEmptyOps) {}

  bool skipsStep(const Step &step) override;
  mlir::LogicalResult beforeStep(const Step &step) override;

private:
  const Sources &sources;
  bool hadEmptyOps;
  /// One warning covers every turn of a loop, and the steps that follow on.
  llvm::DenseSet<mlir::Operation *> reported;
  llvm::DenseSet<mlir::Value> mayBeEmpty;
};

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_GUARDS_IDLESTEPS_H
