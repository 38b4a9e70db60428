// Where an instruction keeps fewer bits than its accumulator's type, each step
// along K starts from zero, and its sum is added with ordinary arithmetic.

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/Passes.h"
#include "gpu/blocks/Sums.h"

using namespace mlir;

namespace heddle::tile {

LogicalResult sumInParts(KernelOp kernel, const Target &target) {
  for (MmaOp mma : collect<MmaOp>(kernel)) {
    if (!keepsFewBits(mma.getChoiceAttr(), getMmaShape(mma), target) ||
        isZeros(mma.getAccumulator()))
      continue;
    ImplicitLocOpBuilder b(mma.getLoc(), mma);
    Value total = mma.getAccumulator();
    mma.getAccumulatorMutable().set(createZeros(b, mma.getType()));
    b.setInsertionPointAfter(mma);
    Value sum = createSum(b, total, mma);
    mma.getResult().replaceAllUsesExcept(sum, sum.getDefiningOp());
  }
  return success();
}

} // namespace heddle::tile
