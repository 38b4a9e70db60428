// With one slot, a ring is no more than a copy and a wait. But it is all the
// synchronization that the later passes need: they only add slots, and move its
// two sides apart.

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/Loops.h"
#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {

/// One ring for the asynchronous copies of a block, and the products that read
/// them.
static LogicalResult queueOperands(KernelOp kernel, Block &block,
                                   const Target &target) {
  auto copies = llvm::filter_to_vector(block.getOps<CopyOp>(), fillsRing);
  auto buffers = llvm::map_to_vector(
      copies, [](CopyOp copy) -> Value { return getBuffer(copy.getTo()); });
  auto isQueued = [&](Value place) {
    return getBuffer(place) &&
           llvm::is_contained(buffers, getBuffer(place).getResult());
  };
  auto products = llvm::filter_to_vector(block.getOps<MmaOp>(), [&](MmaOp mma) {
    return isQueued(mma.getA()) || isQueued(mma.getB());
  });
  if (products.empty())
    return success();
  CopyChoiceAttr choice = copies.back().getChoice();
  if (llvm::any_of(copies, [&](CopyOp copy) {
        return copy.getChoice().getEngine() != choice.getEngine();
      }))
    return emitError(choice.getStep())
           << "a contraction's inputs cannot have two different asynchronous "
              "engines; use the same for both";
  if (failed(report(choice.getStep(), checkEngine(choice.getEngine(), target))))
    return failure();

  Location loc = choice.getStep();
  OpBuilder b(&*getFirstWorkingOp(kernel));
  Value ring = RingOp::create(b, loc, buffers, choice.getEngine());

  MmaOp first = products.front(), last = products.back();
  auto moveToSlot = [&](OpOperand &place, Value index) {
    Operation *old = place.get().getDefiningOp();
    place.set(SlotOp::create(b, loc, getBuffer(place.get()), index));
    if (old->use_empty())
      old->erase();
  };
  for (CopyOp copy : copies)
    hoist(copy.getWindow(), first);
  b.setInsertionPoint(first);
  Value free = AcquireOp::create(b, loc, ring);
  for (CopyOp copy : copies) {
    moveToSlot(copy.getToMutable(), free);
    copy->moveBefore(first);
  }
  CommitOp::create(b, loc, ring);

  Value full = AwaitOp::create(b, loc, ring);
  for (MmaOp mma : products)
    for (OpOperand *place : {&mma.getAMutable(), &mma.getBMutable()})
      if (isQueued(place->get()))
        moveToSlot(*place, full);
  b.setInsertionPointAfter(last.getAsync() ? *last->user_begin() : last);
  ReleaseOp::create(b, loc, ring,
                    /*after_loads=*/!llvm::all_of(products, [](MmaOp mma) {
                      return mma.getAsync();
                    }));
  return success();
}

LogicalResult queueCopies(KernelOp kernel, const Target &target) {
  SetVector<Block *> blocks;
  for (MmaOp mma : collect<MmaOp>(kernel))
    blocks.insert(mma->getBlock());
  for (Block *block : blocks)
    if (failed(queueOperands(kernel, *block, target)))
      return failure();
  return success();
}

} // namespace heddle::tile
