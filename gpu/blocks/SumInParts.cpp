// Where an instruction keeps fewer bits than its accumulator's type, each step
// along K starts from zero, and its sum is added with ordinary arithmetic.

#include "gpu/blocks/Passes.h"
#include "gpu/scheduled/Limits.h"

using namespace mlir;

namespace heddle::tile {

LogicalResult sumInParts(KernelOp kernel, const Target &target) {
  using Values = SmallVector<Value>;
  for (MmaOp mma : collect<MmaOp>(kernel)) {
    MmaShape shape = getMmaShape(mma);
    if (!keepsFewBits(mma.getChoiceAttr(), shape, target))
      continue;
    ImplicitLocOpBuilder b(mma.getLoc(), mma);
    Value total = mma.getAccumulator();
    auto zeros = MapOp::create(
        b, mma.getType(), ValueRange(), [&](ValueRange, ValueRange) -> Values {
          return {
              arith::ConstantOp::create(b, b.getZeroAttr(shape.accumulator))};
        });
    mma.getAccumulatorMutable().set(zeros.getResult(0));
    b.setInsertionPointAfter(mma);
    auto sum = MapOp::create(b, mma.getType(), ValueRange{total, mma},
                             [&](ValueRange, ValueRange x) -> Values {
                               return {arith::AddFOp::create(b, x[0], x[1])};
                             });
    mma.getResult().replaceAllUsesExcept(sum.getResult(0), sum);
  }
  return success();
}

} // namespace heddle::tile
