#include "gpu/threads/ThreadRing.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {

static bool releases(Operation *op, Value ring) {
  return llvm::any_of(collect<ReleaseOp>(op), [&](ReleaseOp release) {
    return release.getRing() == ring;
  });
}

/// Places a barrier, unless one already lies between the acquire and the last
/// release. It goes outside any loop or branch that releases nothing.
static void waitForReaders(AcquireOp acquire) {
  Value ring = acquire.getRing();
  auto place = [](Operation *before) {
    ThreadBuilder b(before);
    BarrierOp::create(b);
  };
  for (Operation *op = acquire; !isa<KernelOp>(op); op = op->getParentOp()) {
    for (Operation *earlier = op->getPrevNode(); earlier;
         earlier = earlier->getPrevNode()) {
      auto await = dyn_cast<AwaitOp>(earlier);
      if (isa<BarrierOp>(earlier) || (await && await.getRing() == ring))
        return;
      if (releases(earlier, ring))
        return place(op);
    }
    if (isa<scf::ForOp>(op->getParentOp()) && releases(op->getParentOp(), ring))
      return place(op);
  }
}

void lowerAcquires(RingOp ring, const RingCursor &filled) {
  for (AcquireOp op : getUsers<AcquireOp>(ring)) {
    waitForReaders(op);
    ThreadBuilder b(op);
    op.replaceAllUsesWith(filled.take(b).slot);
    op.erase();
  }
}

} // namespace heddle::tile
