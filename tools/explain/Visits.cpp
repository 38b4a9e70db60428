#include "tools/explain/Visits.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::explain {

std::optional<GlobalAccess> findFirstWrite(KernelOp kernel) {
  for (Operation *op : collect<Operation *>(kernel))
    if (auto access = GlobalAccess::of(op); access && access->isWrite)
      return access;
  return std::nullopt;
}

/// A piece of stream-K stores nothing
/// of the result, so its place is from its coordinates and the tile's shape.
SmallVector<Visit> listVisits(BlockWalk &walk, int64_t block, int64_t most,
                              ViewAttr result, Coord shape) {
  llvm::MapVector<int64_t, Visit> visits;
  Visit *visit = nullptr;
  walk.run(block, {most, 0}, [&](Operation *op) {
    if (auto coords = dyn_cast<CoordsOp>(op)) {
      auto at = llvm::map_to_vector(
          coords.getCoords(), [&](Value coord) { return walk.get(coord); });
      int64_t column = at.pop_back_val(), row = at.pop_back_val();
      Visit next = {block,
                    int64_t(visits.size()),
                    at,
                    {row * shape[kRows], column * shape[kColumns]}};
      visit = &visits.insert({walk.get(coords.getIndex()), next}).first->second;
    }
    if (!visit)
      return;
    if (auto loop = dyn_cast<scf::ForOp>(op);
        loop && !BlockWalk::isOverTiles(loop) && !loop.getOps<MmaOp>().empty())
      visit->depth = {walk.get(loop.getLowerBound()),
                      walk.get(loop.getUpperBound())};
    std::optional<GlobalAccess> access = GlobalAccess::of(op);
    if (!access || !access->isWrite || access->view != result)
      return;
    for (auto [dim, origin] : llvm::enumerate(access->origin.take_back(2))) {
      int64_t start = walk.get(origin);
      visit->first[dim] =
          visit->stores ? std::min(visit->first[dim], start) : start;
      visit->last[dim] = std::max(visit->last[dim], start + access->shape[dim]);
    }
    visit->stores = true;
  });
  return llvm::to_vector(llvm::make_second_range(visits));
}

/// A result that is staged leaves in chunks, which together make the tile.
Coord findTileShape(BlockWalk &walk, const GlobalAccess &write) {
  if (SmallVector<MmaOp> products = collect<MmaOp>(walk.kernel);
      !products.empty())
    return getTileShape(products[0].getAccumulator());
  for (const Visit &visit : listVisits(walk, 0, 1, write.view, write.shape))
    if (visit.stores)
      return {visit.last[kRows] - visit.first[kRows],
              visit.last[kColumns] - visit.first[kColumns]};
  return write.shape;
}

} // namespace heddle::explain
