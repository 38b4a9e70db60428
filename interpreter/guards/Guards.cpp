#include "interpreter/guards/Guards.h"

using namespace mlir;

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

LogicalResult Guards::beforeStep(const Step &step) {
  auto found = guards.find(step.op->getName().getStringRef());
  if (found != guards.end())
    for (const Guard &guard : found->second)
      if (failed(guard(step)))
        return failure();
  return success();
}

} // namespace heddle::interpreter
