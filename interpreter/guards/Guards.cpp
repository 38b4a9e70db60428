#include "interpreter/guards/Guards.h"

#include "mlir/Dialect/Linalg/TransformOps/LinalgTransformOps.h"
#include "mlir/Dialect/Transform/IR/TransformOps.h"
#include "mlir/Dialect/Transform/Interfaces/MatchInterfaces.h"

using namespace mlir;
using namespace mlir::transform;

namespace heddle::interpreter {

Guards::Guards() {
  addHandleGuards(*this);
  addLoopGuards(*this);
  addMappingGuards(*this);
  addPaddingGuards(*this);
  addReductionGuards(*this);
  addRewriteGuards(*this);
  addTilingGuards(*this);
  // After those of tiling, which check the numbers that `fuse` is given.
  addFusionGuards(*this);
}

bool isVouchedFor(const Step &step) {
  StringRef name = step.op->getName().getStringRef();
  if (!step.mayChangePayload() || step.isOwn() ||
      name.starts_with("transform.tune.") || isa<AlternativesOp>(step.op))
    return true;
  return !step.suspicion &&
         isa<TileUsingForOp, TileUsingForallOp, InterchangeOp, GeneralizeOp>(
             step.op) &&
         llvm::all_of(step.state.getPayloadOps(step.op->getOperand(0)),
                      llvm::IsaPred<linalg::LinalgOp>);
}

LogicalResult Guards::beforeStep(const Step &step) {
  // Upstream takes this for a definite failure, which a matcher cannot survive.
  if (step.isInMatcher && step.op->hasTrait<SingleOpMatcherOpTrait>() &&
      !llvm::hasSingleElement(step.state.getPayloadOps(step.op->getOperand(0))))
    return step.emitError()
           << step.op->getName() << " looks at one op, but its "
           << "handle holds several, or none";
  auto found = guards.find(step.op->getName().getStringRef());
  if (found != guards.end())
    for (const Guard &guard : found->second)
      if (failed(guard(step)))
        return failure();
  return success();
}

} // namespace heddle::interpreter
