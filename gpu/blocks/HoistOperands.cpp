// A product that has joined another's loop has the same first operand in every
// step. That is brought in once, before the loop.

#include "gpu/blocks/Loops.h"
#include "gpu/blocks/Passes.h"

using namespace mlir;

namespace heddle::tile {

static void hoistOperand(scf::ForOp loop, MmaOp mma) {
  AllocOp buffer = getBuffer(mma.getA());
  SetVector<Operation *> slice = getSlice(loop, [&](Operation *op) {
    auto copy = dyn_cast<CopyOp>(op);
    auto store = dyn_cast<StoreOp>(op);
    return op == mma.getA().getDefiningOp() ||
           (buffer && ((copy && getBuffer(copy.getTo()) == buffer) ||
                       (store && getBuffer(store.getPlace()) == buffer)));
  });
  for (Operation *top : slice)
    for (Operation *op : collect<Operation *>(top))
      if (isa<MmaOp>(op) || llvm::any_of(op->getOperands(), [&](Value operand) {
            return llvm::is_contained(loop.getBody()->getArguments(), operand);
          }))
        return;
  for (Operation &op : llvm::make_early_inc_range(*loop.getBody()))
    if (slice.contains(&op))
      op.moveBefore(loop);
}

LogicalResult hoistOperands(KernelOp kernel, const Target &) {
  for (scf::ForOp loop : collect<scf::ForOp>(kernel))
    if (getChoice<OnlineChoiceAttr>(loop))
      for (MmaOp mma : llvm::to_vector(loop.getOps<MmaOp>()))
        hoistOperand(loop, mma);
  return success();
}

} // namespace heddle::tile
