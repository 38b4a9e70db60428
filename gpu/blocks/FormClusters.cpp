// The grid becomes one of clusters, each a small grid of tiles. Ranks go down
// its rows first. A copy whose place does not depend on a block's row is the
// same for a whole column of the cluster, and so is multicast to it; likewise
// for columns.

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/Passes.h"

using namespace mlir;

namespace heddle::tile {

static bool dependsOn(ValueRange indices, Value coord) {
  return llvm::any_of(indices, [&](Value index) {
    Operation *op = index.getDefiningOp();
    return index == coord || (op && dependsOn(op->getOperands(), coord));
  });
}

/// Blocks that only fill up a cluster have tiles past the end.
static llvm::Error clearInBounds(KernelOp kernel, Value coord) {
  for (StoreOp store : collectGlobal<StoreOp>(kernel))
    if (!dependsOn(store.getWindow().getOrigin(), coord))
      return refuse("a block takes whole rows here, so a cluster has one "
                    "column; use [rows, 1]");
  for (WindowOp window : collect<WindowOp>(kernel)) {
    SmallVector<bool> inBounds(window.getInBounds());
    for (auto [dim, origin] : llvm::enumerate(window.getOrigin().take_back(2)))
      inBounds[dim] &= !dependsOn(origin, coord);
    window.setInBounds(inBounds);
  }
  return llvm::Error::success();
}

static LogicalResult shareCopies(KernelOp kernel, ClusterChoiceAttr choice,
                                 ValueRange coords) {
  SmallVector<CopyOp> copies = collect<CopyOp>(kernel);
  llvm::erase_if(copies, [](CopyOp copy) {
    return !isBulk(copy.getChoice().getEngine());
  });
  if (copies.empty())
    return emitError(choice.getStep())
           << "the blocks of a cluster share operands by multicast; apply "
              "transform.heddle.copy_with tma to them";
  for (CopyOp copy : copies) {
    ValueRange origin = copy.getWindow().getOrigin();
    bool byRows = !dependsOn(origin, coords[kRows]);
    int64_t blocks = byRows ? choice.getRows() : choice.getColumns();
    // A row of scales is too small to share out.
    bool isSingle = getSharedLayout(copy.getTo()).getRuns() == 1;
    if (blocks > 1 && !isSingle &&
        (byRows || !dependsOn(origin, coords[kColumns])))
      copy.setMulticastAttr(MulticastAttr::get(kernel.getContext(), blocks,
                                               byRows ? 1 : choice.getRows(),
                                               choice.getStep()));
  }
  return success();
}

LogicalResult formClusters(KernelOp kernel, const Target &target) {
  auto choice = takeChoice<ClusterChoiceAttr>(kernel);
  if (!choice || choice.getRows() * choice.getColumns() == 1)
    return success();
  CoordsOp coords = *kernel.getOps<CoordsOp>().begin();
  ValueRange tileCoords = coords.getCoords().take_back(2);
  if (failed(report(choice.getStep(), checkCluster(choice, target))) ||
      failed(shareCopies(kernel, choice, tileCoords)))
    return failure();

  Coord shape = {choice.getRows(), choice.getColumns()};
  int64_t blocks = shape[kRows] * shape[kColumns];
  ImplicitLocOpBuilder b(choice.getStep(), coords);
  AffineExpr d0 = b.getAffineDimExpr(0), d1 = b.getAffineDimExpr(1);
  Value block = coords.getIndex();
  coords.getIndexMutable().set(
      affine::AffineApplyOp::create(b, d0.floorDiv(blocks), ValueRange(block)));

  b.setInsertionPointAfter(coords);
  SmallVector<AffineExpr> counts(coords.getCounts().getResults());
  for (int dim : {kRows, kColumns}) {
    AffineExpr &count = counts[counts.size() - 2 + dim];
    if (!isMultiple(count, shape[dim]) &&
        failed(
            report(choice.getStep(), clearInBounds(kernel, tileCoords[dim]))))
      return failure();
    count = count.ceilDiv(shape[dim]);
    AffineExpr rank = dim == kRows ? d1 : d1.floorDiv(shape[kRows]);
    auto coord = affine::AffineApplyOp::create(
        b, AffineMap::get(2, 0, d0 * shape[dim] + rank % shape[dim]),
        ValueRange{tileCoords[dim], block});
    tileCoords[dim].replaceAllUsesExcept(coord, coord);
  }
  coords.setCounts(getLaunchMap(counts));
  kernel.setClusters(
      getLaunchMap(llvm::product_of(counts, b.getAffineConstantExpr(1))));
  kernel.setClusterBlocks(blocks);
  return success();
}

} // namespace heddle::tile
