// The grid becomes one of clusters, each a small grid of tiles. Ranks go down
// its rows first. A copy whose place does not depend on a block's row is the
// same for a whole column of the cluster, and so is multicast to it; likewise
// for columns. Blocks that form a pair need no multicast, as their instruction
// reads both halves.

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/Passes.h"
#include "gpu/blocks/TensorMemory.h"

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

/// Whether the two blocks of a cluster can be a pair, in which one instruction
/// makes both their tiles.
static bool canPair(KernelOp kernel, ClusterChoiceAttr choice) {
  return choice.getRows() == 2 && choice.getColumns() == 1 &&
         llvm::all_of(collect<MmaOp>(kernel), [&](MmaOp mma) {
           auto loop = dyn_cast<scf::ForOp>(mma->getParentOp());
           MmaShape shape = getMmaShape(mma);
           return loop && needsOnlyIssuer(loop) &&
                  getChoice<SpecializeChoiceAttr>(loop) &&
                  shape.m == TensorColumns::kLanes && shape.n % 32 == 0 &&
                  llvm::all_of(loop.getOps<CopyOp>(), [&](CopyOp copy) {
                    // Siblings may share a buffer.
                    AllocOp buffer = getBuffer(copy.getTo());
                    return buffer == getBuffer(mma.getB())
                               ? copy.getMulticast() &&
                                     buffer != getBuffer(mma.getA())
                               : buffer != getBuffer(mma.getA()) ||
                                     !copy.getMulticast();
                  });
         });
}

/// Each block of a pair copies half of the second input's columns, and only to
/// itself.
static void formPairs(KernelOp kernel, Value block) {
  kernel.setPairs(true);
  for (CopyOp copy : collect<CopyOp>(kernel)) {
    if (!copy.removeMulticastAttr())
      continue;
    Coord half = getTileShape(copy.getTo());
    half[kColumns] /= 2;
    WindowOp window = copy.getWindow();
    ImplicitLocOpBuilder b(copy.getLoc(), copy);
    SmallVector<Value> origin = window.getOrigin();
    origin.back() = affine::AffineApplyOp::create(
        b,
        AffineMap::get(2, 0,
                       b.getAffineDimExpr(0) +
                           b.getAffineDimExpr(1) % 2 * half[kColumns]),
        ValueRange{origin.back(), block});
    copy.getFromMutable().set(
        WindowOp::create(b,
                         window.getType().cloneWith(
                             ArrayRef(half), window.getType().getElementType()),
                         window.getView(), origin, window.getInBounds(),
                         window.getMayBeEmpty()));
    AllocOp buffer = getBuffer(copy.getTo());
    auto tile = cast<SharedType>(buffer.getType().getTile().cloneWith(
        ArrayRef(half), window.getType().getElementType()));
    buffer.getResult().setType(b.getType<SlotsType>(buffer.getSlots(), tile));
    for (Operation *user : buffer->getUsers())
      if (auto slot = dyn_cast<SlotOp>(user))
        slot.getResult().setType(tile);
  }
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
  if (canPair(kernel, choice))
    formPairs(kernel, block);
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
