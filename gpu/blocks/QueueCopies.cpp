// With one slot, a ring is no more than a copy and a wait. But it is all the
// synchronization that the later passes need: they only add slots, and move its
// two sides apart.

#include "gpu/blocks/Passes.h"
#include "gpu/scheduled/Limits.h"

using namespace mlir;

namespace heddle::tile {

static CopyInOp getAsynchronousCopy(Value buffer) {
  for (Operation *user : buffer.getUsers())
    if (auto copy = dyn_cast<CopyInOp>(user);
        copy && isAsynchronous(copy.getChoice()))
      return copy;
  return {};
}

static LogicalResult queueOperands(KernelOp kernel, MmaOp mma,
                                   const Target &target) {
  SmallVector<CopyInOp> copies;
  SmallVector<Value> buffers;
  SmallVector<OpOperand *> slots;
  for (auto [buffer, slot] :
       {std::pair<Value, OpOperand *>(mma.getA(), &mma.getASlotMutable()),
        std::pair<Value, OpOperand *>(mma.getB(), &mma.getBSlotMutable())}) {
    if (CopyInOp copy = getAsynchronousCopy(buffer)) {
      copies.push_back(copy);
      buffers.push_back(buffer);
      slots.push_back(slot);
    }
  }
  if (copies.empty())
    return success();
  CopyChoiceAttr choice = copies.back().getChoice();
  if (copies.front().getChoice().getEngine() != choice.getEngine())
    return emitError(choice.getStep())
           << "a contraction's inputs cannot have two different asynchronous "
              "engines; use the same for both";
  if (failed(report(choice.getStep(), checkEngine(choice.getEngine(), target))))
    return failure();

  Location loc = choice.getStep();
  OpBuilder b(&*getFirstWorkingOp(kernel));
  Value ring = RingOp::create(b, loc, buffers, choice.getEngine());

  b.setInsertionPoint(mma);
  Value free = AcquireOp::create(b, loc, ring);
  for (CopyInOp copy : copies) {
    copy->moveBefore(mma);
    copy.getSlotMutable().set(free);
  }
  CommitOp::create(b, loc, ring);

  Value full = AwaitOp::create(b, loc, ring);
  for (OpOperand *slot : slots)
    slot->set(full);
  b.setInsertionPointAfter(mma.getAsync() ? *mma->user_begin() : mma);
  ReleaseOp::create(b, loc, ring);
  return success();
}

LogicalResult queueCopies(KernelOp kernel, const Target &target) {
  for (MmaOp mma : collect<MmaOp>(kernel))
    if (failed(queueOperands(kernel, mma, target)))
      return failure();
  return success();
}

} // namespace heddle::tile
