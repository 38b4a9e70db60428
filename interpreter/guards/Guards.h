// Upstream's steps trust their author: a negative size, or a parallel loop over
// a sum, ends in a crash or a wrong result. A guard looks at one kind of step
// just before it is applied, when its parameters and payload ops are known, and
// refuses it or mends the payload for it.
//
//     static LogicalResult guardPeel(LoopPeelOp op, const Step &step) {
//       for (Operation *loop : step.state.getPayloadOps(op.getTarget()))
//         if (...)
//           return step.emitError(loop) << "the cause; a remedy";
//       return success();
//     }
//     guards.add(guardPeel);
//
// A refusal ends the run, even under `failures(suppress)`: it is a slip in the
// script, not a way to choose between schedules.
//
// A guard refuses only what it is sure of, or what a run on a few inputs might
// not show. Otherwise it returns `step.suspect(loop) << "the cause; a remedy"`,
// and a comparison of the results decides.

#ifndef HEDDLE_INTERPRETER_GUARDS_GUARDS_H
#define HEDDLE_INTERPRETER_GUARDS_GUARDS_H

#include "interpreter/Interpreter.h"

namespace heddle::interpreter {

class Guards : public StepObserver {
public:
  /// Holds the guards of every family below.
  Guards();

  /// The guards of one op run in the order in which they were added.
  template <typename Op>
  void add(mlir::LogicalResult (*guard)(Op, const Step &)) {
    guards[Op::getOperationName()].push_back([guard](const Step &step) {
      return guard(mlir::cast<Op>(step.op), step);
    });
  }

  mlir::LogicalResult beforeStep(const Step &step) override;

private:
  using Guard = std::function<mlir::LogicalResult(const Step &)>;
  llvm::StringMap<llvm::SmallVector<Guard, 1>> guards;
};

/// Whether the step keeps the result, whatever payload its guards let it have.
bool isVouchedFor(const Step &step);

// A source file each.
void addFusionGuards(Guards &guards);
void addHandleGuards(Guards &guards);
void addLoopGuards(Guards &guards);
void addMappingGuards(Guards &guards);
void addPaddingGuards(Guards &guards);
void addReductionGuards(Guards &guards);
void addRewriteGuards(Guards &guards);
void addTilingGuards(Guards &guards);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_GUARDS_GUARDS_H
