// Guards on the steps that find ops and pass handles around, and on names.

#include "interpreter/Limits.h"
#include "interpreter/UnknownOps.h"
#include "interpreter/guards/Arguments.h"
#include "interpreter/guards/Guards.h"
#include "support/Suggestion.h"

#include "mlir/Dialect/Linalg/TransformOps/LinalgTransformOps.h"
#include "mlir/Dialect/SCF/TransformOps/SCFTransformOps.h"
#include "mlir/Dialect/Transform/IR/TransformOps.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using namespace mlir::transform;

namespace heddle::interpreter {

static LogicalResult checkOpName(const Step &step, StringRef name) {
  MLIRContext *context = step.op->getContext();
  context->getOrLoadDialect(name.split('.').first);
  if (context->isOperationRegistered(name))
    return success();
  return step.emitError() << "\"" << name << "\" is not a known op, so nothing "
                          << "can match it" << suggestOp(name, *context);
}

static LogicalResult checkOpNames(const Step &step, ArrayAttr names) {
  return success(
      !names ||
      llvm::all_of(names.getAsValueRange<StringAttr>(), [&](StringRef name) {
        return succeeded(checkOpName(step, name));
      }));
}

static LogicalResult guardMatch(MatchOp match, const Step &step) {
  if (size_t count = countHeld(step, match.getTarget()); count != 1)
    return step.emitError()
           << "match searches one op, but its handle holds " << count
           << "; search their parent, or use transform.foreach";
  return checkOpNames(step, match.getOpsAttr());
}

static LogicalResult guardMatchName(MatchOperationNameOp match,
                                    const Step &step) {
  return checkOpNames(step, match.getOpNames());
}

static LogicalResult guardSelect(SelectOp select, const Step &step) {
  return checkOpName(step, select.getOpName());
}

static LogicalResult guardParent(GetParentOp parent, const Step &step) {
  std::optional<StringRef> name = parent.getOpName();
  return name ? checkOpName(step, *name) : success();
}

static bool isPass(StringRef name) {
  return PassInfo::lookup(name) || PassPipelineInfo::lookup(name);
}

/// Upstream's passes cannot be listed, so this tries every single slip.
static std::string suggestPass(StringRef name) {
  for (size_t at = 0; at <= name.size() && name.size() < 100; ++at)
    for (size_t dropped : {0, 1})
      for (char added : StringRef("abcdefghijklmnopqrstuvwxyz- ")) {
        std::string guess = (name.take_front(at) + StringRef(&added, 1).trim() +
                             name.substr(at + dropped))
                                .str();
        if (isPass(guess))
          return suggest(name, {&guess, 1});
      }
  return "; 'heddle-opt --help' lists the passes";
}

static LogicalResult guardPass(ApplyRegisteredPassOp apply, const Step &step) {
  StringRef name = apply.getPassName();
  if (isPass(name))
    return success();
  return step.emitError() << "unknown pass \"" << name << "\""
                          << suggestPass(name);
}

static LogicalResult guardSplit(SplitHandleOp split, const Step &step) {
  size_t held = countHeld(step, split.getHandle());
  size_t declared = split->getNumResults();
  bool overflows = split.getOverflowResult().has_value();
  bool mayBeShort = !split.getFailOnPayloadTooSmall() ||
                    (held == 0 && split.getPassThroughEmptyHandle());
  // Upstream reserves room for a negative overflow.
  bool crashes = held < declared && mayBeShort && overflows;
  // Failing may be how a script learns that the count differs.
  if (!crashes && (canRecover(step) || held == declared ||
                   (held < declared ? mayBeShort : overflows)))
    return success();
  bool holdsOps =
      isa<TransformHandleTypeInterface>(split.getHandle().getType());
  return step.emitError() << "the handle holds "
                          << formatCount(held, holdsOps ? "op" : "value")
                          << ", but the step declares "
                          << formatCount(declared, "result")
                          << "; declare one for each, as --trace shows them";
}

static LogicalResult guardReplicate(ReplicateOp replicate, const Step &step) {
  size_t copies = countHeld(step, replicate.getPattern());
  for (Value handle : replicate.getHandles())
    if (copies * countHeld(step, handle) > size_t(kMaxHandleSize))
      return step.emitError()
             << "a handle would hold more than " << kMaxHandleSize
             << " entries; replicate by a smaller handle";
  return success();
}

static LogicalResult guardAnnotate(AnnotateOp annotate, const Step &step) {
  if (annotate.getName().empty())
    return step.emitError() << "an attribute needs a name; give one";
  return success();
}

static LogicalResult checkIsNotRoot(const Step &step, Operation *op) {
  if (op->getParentOp())
    return success();
  return step.emitError() << getShortName(step.op) << " would replace the "
                          << "payload's module; apply it to an op inside";
}

static LogicalResult guardAlternatives(AlternativesOp alternatives,
                                       const Step &step) {
  if (!alternatives.getScope())
    return checkIsNotRoot(step, step.state.getTopLevel());
  return forEachTarget<Operation *>(
      step, [&](Operation *op) { return checkIsNotRoot(step, op); });
}

static LogicalResult guardReplace(ReplaceOp, const Step &step) {
  size_t count = step.op->getRegion(0).front().front().getNumResults();
  return forEachTarget<Operation *>(step, [&](Operation *op) -> LogicalResult {
    if (op->getNumResults() == count)
      return checkIsNotRoot(step, op);
    return step.emitError(op)
           << "the replacement has " << formatCount(count, "result")
           << ", but this " << op->getName() << " has " << op->getNumResults()
           << "; give it as many";
  });
}

static LogicalResult guardOutline(LoopOutlineOp, const Step &step) {
  return forEachTarget<Operation *>(step, [&](Operation *op) -> LogicalResult {
    if (isa<LoopLikeOpInterface, scf::IfOp>(op))
      return success();
    return step.emitError(op) << "outline needs a loop or a branch, but found "
                              << op->getName() << "; give it a loop's handle";
  });
}

void addHandleGuards(Guards &guards) {
  guards.add(guardMatch);
  guards.add(guardMatchName);
  guards.add(guardSelect);
  guards.add(guardParent);
  guards.add(guardPass);
  guards.add(guardSplit);
  guards.add(guardReplicate);
  guards.add(guardAnnotate);
  guards.add(guardAlternatives);
  guards.add(guardReplace);
  guards.add(guardOutline);
}

} // namespace heddle::interpreter
