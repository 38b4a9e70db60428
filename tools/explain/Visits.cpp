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
                              ViewAttr result, Coord shape, int64_t steps) {
  llvm::MapVector<int64_t, Visit> visits;
  Visit *visit = nullptr;
  walk.run(block, {most, steps}, [&](Operation *op) {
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
        loop && !BlockWalk::isOverTiles(loop) &&
        llvm::any_of(loop.getOps<MmaOp>(), [](MmaOp product) {
          return !comesFromProduct(product.getA());
        }))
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

/// A staged result and a long row leave in chunks, which together make the
/// tile.
Coord findTileShape(BlockWalk &walk, const GlobalAccess &write) {
  constexpr int64_t kMostChunks = 1 << 16;
  if (SmallVector<MmaOp> products = collect<MmaOp>(walk.kernel);
      !products.empty())
    return getTileShape(products[0].getAccumulator());
  for (const Visit &visit :
       listVisits(walk, 0, 1, write.view, write.shape, kMostChunks))
    if (visit.stores)
      return {visit.last[kRows] - visit.first[kRows],
              visit.last[kColumns] - visit.first[kColumns]};
  return write.shape;
}

Coord findTiledSize(BlockWalk &walk, const GlobalAccess &write) {
  Coord size = walk.getSize(write.view);
  SmallVector<MmaOp> products = collect<MmaOp>(walk.kernel);
  if (products.empty() || (collect<ReduceOp>(walk.kernel).empty() &&
                           !comesFromProduct(products.back().getA())))
    return size;
  SmallVector<GlobalAccess> right = findSources(products[0].getB());
  if (!right.empty())
    size[kColumns] = walk.getSize(right[0].view)[kColumns];
  return size;
}

} // namespace heddle::explain
