// Which block takes which tile and when, and what the work on them comes to.

#include "explain/Pictures.h"
#include "explain/Text.h"
#include "explain/Traffic.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace heddle::tile;
namespace json = llvm::json;

namespace heddle::explain {
namespace {

/// One block's work on one tile.
struct Visit {
  SmallVector<int64_t> batch;
  /// In elements: the corners of what it stores, and its part of K.
  Coord first, last = {0, 0};
  std::array<int64_t, 2> depth = {0, 0};
  bool stores = false;
};

} // namespace

/// The result's. Any later write is of partial sums.
static std::optional<GlobalAccess> findFirstWrite(KernelOp kernel) {
  for (Operation *op : collect<Operation *>(kernel))
    if (auto access = GlobalAccess::of(op); access && access->isWrite)
      return access;
  return std::nullopt;
}

static Coord getSize(const BlockWalk &walk, ViewAttr view) {
  return {walk.get(view.getTileSize(kRows)),
          walk.get(view.getTileSize(kColumns))};
}

/// In the order that the block takes them. A piece of stream-K stores nothing
/// of the result, so its place is from its coordinates and the tile's shape.
static SmallVector<Visit> listVisits(BlockWalk &walk, int64_t block,
                                     int64_t most, ViewAttr result,
                                     Coord shape) {
  llvm::MapVector<int64_t, Visit> visits;
  Visit *visit = nullptr;
  walk.run(block, {most, 0}, [&](Operation *op) {
    if (auto coords = dyn_cast<CoordsOp>(op)) {
      auto at = llvm::map_to_vector(
          coords.getCoords(), [&](Value coord) { return walk.get(coord); });
      int64_t column = at.pop_back_val(), row = at.pop_back_val();
      visit = &visits[walk.get(coords.getIndex())];
      *visit = {at, {row * shape[kRows], column * shape[kColumns]}};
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
static Coord findTileShape(BlockWalk &walk, const GlobalAccess &write) {
  if (SmallVector<MmaOp> products = collect<MmaOp>(walk.kernel);
      !products.empty())
    return getTileShape(products[0].getAccumulator());
  for (const Visit &visit : listVisits(walk, 0, 1, write.view, write.shape))
    if (visit.stores)
      return {visit.last[kRows] - visit.first[kRows],
              visit.last[kColumns] - visit.first[kColumns]};
  return write.shape;
}

static json::Value describeProduct(BlockWalk &walk,
                                   const runtime::Manifest &manifest) {
  SmallVector<MmaOp> products = collect<MmaOp>(walk.kernel);
  if (products.empty())
    return nullptr;
  std::array<SmallVector<GlobalAccess>, 2> sources;
  for (MmaOp product : products) {
    sources[0].append(findSources(product.getA()));
    sources[1].append(findSources(product.getB()));
  }
  int64_t step = getTileShape(products[0].getA())[kColumns];
  return json::Object{
      {"a", toText(listNames(sources[0], manifest))},
      {"b", toText(listNames(sources[1], manifest))},
      {"step", step},
      {"depth", sources[0].empty()
                    ? step
                    : getSize(walk, sources[0][0].view)[kColumns]}};
}

json::Value describeTiles(BlockWalk &walk, const runtime::Manifest &manifest) {
  constexpr int64_t kMostVisits = 8192;
  std::optional<GlobalAccess> write = findFirstWrite(walk.kernel);
  if (!write || walk.blocks == 0)
    return nullptr;
  Coord shape = findTileShape(walk, *write);
  int64_t blocks = std::min(walk.blocks, kMostVisits);
  json::Array visits;
  for (int64_t block = 0; block < blocks; ++block)
    for (auto [turn, visit] : llvm::enumerate(
             listVisits(walk, block, kMostVisits / blocks, write->view, shape)))
      visits.push_back(json::Array{block, int64_t(turn), visit.first[kRows],
                                   visit.first[kColumns], visit.depth[0],
                                   visit.depth[1], json::Array(visit.batch)});
  return json::Object{{"result", toText(listNames(*write, manifest))},
                      {"size", json::Array(getSize(walk, write->view))},
                      {"shape", json::Array(shape)},
                      {"product", describeProduct(walk, manifest)},
                      {"visits", std::move(visits)}};
}

/// Whether the step after this one is already being loaded: into another slot,
/// or into registers that are written to shared memory after the product.
static bool copiesAhead(MmaOp product) {
  if (RingOp ring = getRing(product.getA()))
    return ring.getSlots() > 1;
  return llvm::any_of(product->getBlock()->getOps<WriteOp>(),
                      [&](WriteOp write) {
                        return write.getBuffer() == product.getA() &&
                               product->isBeforeInBlock(write);
                      });
}

BlockWork countWork(BlockWalk &walk) {
  constexpr BlockWalk::Limits kLimits = {16, 256};
  BlockWork work;
  work.tiles = walk.blocks;
  walk.run(0, kLimits, [&](Operation *op) {
    if (auto access = GlobalAccess::of(op); access && !access->isWrite) {
      // A broadcast loads its elements once.
      double bytes = getElementBytes(access->view.getElementType());
      for (int dim : {kRows, kColumns})
        if (access->view.getTileStride(dim) != 0)
          bytes *=
              std::min(access->shape[dim], getSize(walk, access->view)[dim]);
      work.loadedBytes += walk.getWeight() * bytes;
    } else if (auto product = dyn_cast<MmaOp>(op)) {
      auto [m, k] = getTileShape(product.getA());
      work.multiplyAdds +=
          walk.getWeight() * m * k * getTileShape(product.getB())[kColumns];
      work.operandBytes = getElementBytes(product.getA().getType());
      work.usesMatrixUnits = !usesFma(product.getChoiceAttr());
      work.sharesOperands = product.getA().getDefiningOp<AllocOp>() &&
                            product.getB().getDefiningOp<AllocOp>();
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
         llvm::zip(getSize(walk, write->view), findTileShape(walk, *write)))
      if (size > 0)
        work.usefulShare *= double(size) / llvm::alignTo(size, tile);
  return work;
}

} // namespace heddle::explain
