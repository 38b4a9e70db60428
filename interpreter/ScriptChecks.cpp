#include "interpreter/ScriptChecks.h"

#include "interpreter/Link.h"

#include "mlir/Dialect/Transform/Interfaces/MatchInterfaces.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using transform::NamedSequenceOp;
using transform::TransformOpInterface;

namespace heddle::interpreter {

static LogicalResult checkEntry(NamedSequenceOp entry) {
  FunctionType type = entry.getFunctionType();
  if (type.getNumInputs() == 1 && type.getNumResults() == 0 &&
      isa<transform::TransformHandleTypeInterface>(type.getInput(0)))
    return success();
  return entry.emitError()
         << "the entry point must take one handle, to the payload, and return "
         << "nothing, but its type is " << type;
}

static LogicalResult checkIsStep(Operation *op) {
  // Other regions hold patterns, which their own ops verify.
  if (!isa<NamedSequenceOp, transform::SequenceOp, transform::ForeachOp,
           transform::AlternativesOp>(op->getParentOp()) ||
      isa<TransformOpInterface, transform::YieldOp>(op))
    return success();
  return op->emitError() << op->getName() << " is not a transform op, so it "
                         << "cannot be a step of a schedule";
}

static LogicalResult checkArguments(transform::IncludeOp include,
                                    const SymbolTable &sequences) {
  if (!include.getTargetAttr())
    return include.emitError("an include needs the name of a sequence");
  auto callee =
      sequences.lookup<NamedSequenceOp>(include.getTarget().getLeafReference());
  unsigned count = callee.getNumArguments();
  if (count == include->getNumOperands())
    return success();
  InFlightDiagnostic error = include.emitError();
  error << include.getTarget() << " takes " << count
        << (count == 1 ? " argument, " : " arguments, ")
        << include->getNumOperands() << " given";
  error.attachNote(callee.getLoc()) << "defined here";
  return error;
}

static LogicalResult checkMatcher(transform::CollectMatchingOp collect,
                                  const SymbolTable &sequences) {
  auto matcher = sequences.lookup<NamedSequenceOp>(
      collect.getMatcher().getLeafReference());
  for (TransformOpInterface step :
       matcher.getBody().getOps<TransformOpInterface>()) {
    if (isa<transform::MatchOpInterface>(*step))
      continue;
    InFlightDiagnostic error = step.emitError();
    error << "a matcher may hold only match ops, and " << step->getName()
          << " is none; apply it to the handle that collect_matching returns";
    error.attachNote(collect.getLoc()) << "used as a matcher here";
    return error;
  }
  return success();
}

/// Handles that die along with another depend on the payload, so TransformState
/// reports those as the script runs.
static LogicalResult checkConsumedHandles(TransformOpInterface consumer,
                                          const Sources &sources) {
  for (OpOperand *operand : consumer.getConsumedHandleOpOperands()) {
    Operation *firstUser = nullptr, *firstAncestor = nullptr;
    for (Operation *user : operand->get().getUsers()) {
      Operation *ancestor = consumer->getBlock()->findAncestorOpInBlock(*user);
      if (ancestor && consumer->isBeforeInBlock(ancestor) &&
          (!firstUser || ancestor->isBeforeInBlock(firstAncestor))) {
        firstUser = user;
        firstAncestor = ancestor;
      }
    }
    if (!firstUser)
      continue;
    StringRef name = sources.getName(operand->get());
    InFlightDiagnostic error = firstUser->emitError();
    error << (name.empty() ? "this step's handle" : name)
          << " was consumed by an earlier " << consumer->getName()
          << "; use a handle that it returns, or match again";
    error.attachNote(consumer.getLoc()) << "consumed here";
    return error;
  }
  return success();
}

LogicalResult checkScript(ModuleOp script, const Sources &sources) {
  if (NamedSequenceOp entry = findEntry(script);
      entry && failed(checkEntry(entry)))
    return failure();

  SymbolTable sequences(script);
  WalkResult structure =
      script.getBodyRegion().walk([&](Operation *op) -> WalkResult {
        if (auto include = dyn_cast<transform::IncludeOp>(op))
          return checkArguments(include, sequences);
        return checkIsStep(op);
      });
  if (structure.wasInterrupted() || failed(verify(script)))
    return failure();

  WalkResult handles =
      script.walk([&](TransformOpInterface step) -> WalkResult {
        if (auto collect = dyn_cast<transform::CollectMatchingOp>(*step))
          return checkMatcher(collect, sequences);
        return checkConsumedHandles(step, sources);
      });
  return failure(handles.wasInterrupted());
}

} // namespace heddle::interpreter
