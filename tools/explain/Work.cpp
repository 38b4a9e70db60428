// What the work of a block comes to, for the estimate.

#include "tools/explain/Pictures.h"
#include "tools/explain/Visits.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::explain {

/// Whether the step after this one is already being loaded: into another slot,
/// or into registers that are written to shared memory after the product.
static bool copiesAhead(MmaOp product) {
  if (RingOp ring = getRing(product.getA()))
    return ring.getSlots() > 1;
  return llvm::any_of(
      product->getBlock()->getOps<StoreOp>(), [&](StoreOp write) {
        return write.getSlot() &&
               getBuffer(write.getPlace()) == getBuffer(product.getA()) &&
               product->isBeforeInBlock(write);
      });
}

BlockWork countWork(BlockWalk &walk) {
  constexpr BlockWalk::Limits kLimits = {16, 256};
  BlockWork work;
  work.tiles = walk.blocks;
  walk.run(0, kLimits, [&](Operation *op) {
    if (auto access = GlobalAccess::of(op); access && !access->isWrite) {
      double bytes = getElementBytes(access->view.getElementType());
      for (int dim : {kRows, kColumns})
        bytes *= std::min(access->shape[dim], walk.getSize(access->view)[dim]);
      work.loadedBytes += walk.getWeight() * bytes;
    } else if (auto product = dyn_cast<MmaOp>(op)) {
      auto [m, k] = getTileShape(product.getA());
      work.multiplyAdds +=
          walk.getWeight() * m * k * getTileShape(product.getB())[kColumns];
      work.operandBytes = getElementBytes(product.getA().getType());
      work.usesMatrixUnits = !usesFma(product.getChoiceAttr());
      work.sharesOperands =
          getBuffer(product.getA()) && getBuffer(product.getB());
      work.copiesAhead = copiesAhead(product);
    } else if (auto coords = dyn_cast<CoordsOp>(op);
               coords && isa<scf::ForOp>(op->getParentOp())) {
      work.isPersistent = true;
      work.tiles = walk.kernel.getClusterBlocks();
      for (AffineExpr count : coords.getCounts().getResults())
        work.tiles *= walk.get(count);
    }
  });
  if (std::optional<GlobalAccess> write = findFirstWrite(walk.kernel))
    for (auto [size, tile] :
         llvm::zip(walk.getSize(write->view), findTileShape(walk, *write)))
      if (size > 0)
        work.usefulShare *= double(size) / llvm::alignTo(size, tile);
  return work;
}

} // namespace heddle::explain
