// With one slot, a ring is no more than a copy and a wait. But it is all the
// synchronization that the later passes need: they only add slots, and move its
// two sides apart.

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {

static CopyInOp getAsynchronousCopy(Value buffer) {
  for (Operation *user : buffer.getUsers())
    if (auto copy = dyn_cast<CopyInOp>(user);
        copy && isAsynchronous(copy.getChoice()))
      return copy;
  return {};
}

/// One ring for the products of one step.
static LogicalResult queueOperands(KernelOp kernel, ArrayRef<MmaOp> products,
                                   const Target &target) {
  SmallVector<CopyInOp> copies;
  SmallVector<Value> buffers;
  SmallVector<OpOperand *> slots;
  auto add = [&](Value buffer, OpOperand &slot) {
    CopyInOp copy = getAsynchronousCopy(buffer);
    if (!copy)
      return;
    slots.push_back(&slot);
    if (!llvm::is_contained(buffers, buffer)) {
      copies.push_back(copy);
      buffers.push_back(buffer);
    }
  };
  for (MmaOp mma : products) {
    add(mma.getA(), mma.getASlotMutable());
    add(mma.getB(), mma.getBSlotMutable());
  }
  if (copies.empty())
    return success();
  CopyChoiceAttr choice = copies.back().getChoice();
  if (llvm::any_of(copies, [&](CopyInOp copy) {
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
  b.setInsertionPoint(first);
  Value free = AcquireOp::create(b, loc, ring);
  for (CopyInOp copy : copies) {
    copy->moveBefore(first);
    copy.getSlotMutable().set(free);
  }
  CommitOp::create(b, loc, ring);

  Value full = AwaitOp::create(b, loc, ring);
  for (OpOperand *slot : slots)
    slot->set(full);
  b.setInsertionPointAfter(last.getAsync() ? *last->user_begin() : last);
  ReleaseOp::create(b, loc, ring, /*after_loads=*/!last.getAsync());
  return success();
}

LogicalResult queueCopies(KernelOp kernel, const Target &target) {
  SmallVector<MmaOp> products = collect<MmaOp>(kernel);
  for (ArrayRef<MmaOp> rest = products; !rest.empty();) {
    auto loop = dyn_cast<scf::ForOp>(rest.front()->getParentOp());
    size_t count = loop ? llvm::range_size(loop.getOps<MmaOp>()) : 1;
    if (failed(queueOperands(kernel, rest.take_front(count), target)))
      return failure();
    rest = rest.drop_front(count);
  }
  return success();
}

} // namespace heddle::tile
