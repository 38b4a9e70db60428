#include "interpreter/guards/Monitor.h"

#include "interpreter/Limits.h"
#include "interpreter/guards/Arguments.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace mlir::transform;

namespace heddle::interpreter {

/// A loop over the ops of a payload would take quadratic time if each of its
/// steps verified them all. So there, each of upstream's steps pays for this
/// many, and Heddle's own wait for the loop's end.
static constexpr int64_t kOpsVerifiedPerStep = 200;

static int64_t countOps(Operation *root) {
  int64_t count = 0;
  root->walk([&](Operation *) { ++count; });
  return count;
}

Monitor::Monitor(ModuleOp payload)
    : payload(payload), opCount(countOps(payload)),
      opLimit(kMaxNewOps + kMaxGrowthFactor * opCount) {}

LogicalResult Monitor::beforeStep(const Step &step) {
  if (step.callers.size() > size_t(kMaxNesting))
    return step.op->emitError()
           << "steps nest more than " << kMaxNesting << " deep here; include "
           << "the sequences one after another instead";
  if (!step.isInMatcher && ++stepCount > kMaxSteps)
    return step.emitError()
           << "the script has applied " << kMaxSteps
           << " steps, which is the limit; give a step a "
           << "handle to many ops instead of looping over them";
  return success();
}

LogicalResult Monitor::afterStep(const Step &step) {
  if (isa<MergeHandlesOp, ForeachOp>(step.op))
    for (Value handle : step.op->getResults())
      if (countHeld(step, handle) > size_t(kMaxHandleSize))
        return step.emitError()
               << "a handle would hold more than " << kMaxHandleSize
               << " entries; merge with 'deduplicate'";

  unverifiedSteps += step.mayChangePayload();
  bool canWait = unverifiedSteps * kOpsVerifiedPerStep < opCount ||
                 step.isOwn() || !step.mayChangePayload();
  if (unverifiedSteps == 0 ||
      (canWait && opCount > kOpsVerifiedPerStep &&
       llvm::any_of(step.callers, llvm::IsaPred<ForeachOp, ForeachMatchOp>)))
    return success();
  return verifyPayload(step);
}

LogicalResult Monitor::verifyPayload(const Step &step) {
  bool isToBlame = std::exchange(unverifiedSteps, 0) == 1;
  opCount = countOps(payload);
  if (opCount > opLimit)
    return step.emitError() << "the payload has grown to " << opCount
                            << " ops, past its limit of " << opLimit
                            << "; unroll less, or use smaller vectors";

  std::optional<std::pair<Location, std::string>> reason;
  {
    ScopedDiagnosticHandler handler(
        payload.getContext(), [&](Diagnostic &found) {
          if (!reason && found.getSeverity() == DiagnosticSeverity::Error)
            reason = {found.getLocation(), found.str()};
        });
    if (succeeded(verify(payload)))
      return success();
  }
  InFlightDiagnostic error = step.emitError();
  if (step.suspicion)
    return error << step.suspicion->str();
  error << (isToBlame ? "this step" : "this step, or one shortly before it,")
        << " left the payload invalid";
  if (reason) {
    error << ": " << reason->second << "; " << getShortName(step.op)
          << " does not support this payload, so drop it or apply it earlier";
    error.attachNote(reason->first) << "the invalid op comes from here";
  }
  return error;
}

} // namespace heddle::interpreter
