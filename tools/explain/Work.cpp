// What the work of a block comes to, for the estimate and the overview.

#include "tools/explain/Pictures.h"
#include "tools/explain/Text.h"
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
    if (auto access = GlobalAccess::of(op); access) {
      auto load = dyn_cast<LoadOp>(op);
      bool isIndexed = load && !load.getIndices().empty();
      double bytes = getElementBytes(access->view.getElementType());
      for (int dim : {kRows, kColumns})
        bytes *= isIndexed ? access->shape[dim]
                           : std::min(access->shape[dim],
                                      walk.getSize(access->view)[dim]);
      work.movedBytes[access->view.getBuffer()] += walk.getWeight() * bytes;
      if (!access->isWrite)
        work.loadedBytes += walk.getWeight() * bytes;
    } else if (isa<MapOp>(op)) {
      op->walk([&](GatherOp gather) {
        auto [rows, columns] = getTileShape(op->getResult(0));
        work.movedBytes[gather.getBuffer()] +=
            walk.getWeight() * rows * columns *
            getElementBytes(gather.getType());
      });
    } else if (auto product = dyn_cast<MmaOp>(op)) {
      auto [m, k] = getTileShape(product.getA());
      work.multiplyAdds +=
          walk.getWeight() * m * k * getTileShape(product.getB())[kColumns];
      // The first product of a chain is the one that the copies feed.
      if (comesFromProduct(product.getA()))
        return;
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
         llvm::zip(findTiledSize(walk, *write), findTileShape(walk, *write)))
      if (size > 0)
        work.usefulShare *= double(size) / llvm::alignTo(size, tile);
  return work;
}

llvm::json::Value describeFlow(KernelOp kernel,
                               const runtime::Manifest &manifest) {
  std::array<std::set<int64_t>, 2> buffers;
  kernel.walk([&](Operation *op) {
    if (std::optional<GlobalAccess> access = GlobalAccess::of(op))
      buffers[access->isWrite].insert(access->view.getBuffer());
    else if (auto gather = dyn_cast<GatherOp>(op))
      buffers[0].insert(gather.getBuffer());
  });
  auto getNames = [&](bool isWrite) {
    llvm::json::Array names;
    for (int64_t buffer : buffers[isWrite])
      names.push_back(toText(manifest.buffers[buffer].name));
    return names;
  };
  SmallVector<ReduceOp> reductions = collect<ReduceOp>(kernel);
  // A loop that carries a tile, and is no product's, reduces across its turns.
  bool accumulates =
      collect<MmaOp>(kernel).empty() &&
      llvm::any_of(collect<scf::ForOp>(kernel), [](scf::ForOp loop) {
        return llvm::any_of(loop.getResultTypes(),
                            llvm::IsaPred<RankedTensorType>);
      });
  llvm::json::Object flow{{"reads", getNames(false)},
                          {"writes", getNames(true)},
                          {"computes", !collect<MapOp>(kernel).empty()},
                          {"reduces", accumulates || !reductions.empty()}};
  auto getShape = [](ReduceOp op) { return getTileShape(op.getInputs()[0]); };
  if (!reductions.empty())
    flow["reducedShape"] = llvm::json::Array(
        getShape(*std::ranges::max_element(reductions, {}, [&](ReduceOp op) {
          return llvm::product_of(getShape(op));
        })));
  return flow;
}

} // namespace heddle::explain
