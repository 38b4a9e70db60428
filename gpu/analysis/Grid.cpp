#include "gpu/analysis/Grid.h"

#include "gpu/analysis/Contraction.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

/// The size of a side that an adopted loop does not cut, and no result has.
static constexpr int64_t kWalkedElements = 4096;

SmallVector<tensor::ParallelInsertSliceOp> getWrites(scf::ForallOp grid) {
  SmallVector<tensor::ParallelInsertSliceOp> writes;
  for (BlockArgument result : grid.getRegionOutArgs())
    for (Operation *write : grid.getCombiningOps(result))
      if (auto slice = dyn_cast<tensor::ParallelInsertSliceOp>(write);
          slice && slice.getDest() == result)
        writes.push_back(slice);
  return writes;
}

std::optional<int> findSide(Value tile, unsigned dim) {
  SetVector<std::pair<Value, unsigned>> reached;
  reached.insert({tile, dim});
  for (size_t next = 0; next < reached.size(); ++next) {
    auto [value, along] = reached[next];
    auto result = dyn_cast<OpResult>(value);
    if (!result || !result.getOwner()->getParentOfType<scf::ForallOp>())
      continue;
    Operation *op = result.getOwner();
    if (auto loop = dyn_cast<scf::ForOp>(op))
      reached.insert(
          {loop.getYieldedValues()[result.getResultNumber()], along});
    else if (isa<tensor::CastOp, tensor::InsertSliceOp>(op) &&
             cast<ShapedType>(op->getOperandTypes()[0]).getRank() ==
                 cast<ShapedType>(value.getType()).getRank())
      reached.insert({op->getOperand(0), along});
    auto linalgOp = dyn_cast<linalg::LinalgOp>(op);
    auto loop =
        linalgOp ? dyn_cast<AffineDimExpr>(
                       linalgOp.getIndexingMapMatchingResult(result).getResult(
                           along))
                 : nullptr;
    if (!loop)
      continue;
    if (auto product = llvm::expectedToOptional(Contraction::analyze(op))) {
      for (int side : {kRows, kColumns})
        if (product->tileLoops[side] == int(loop.getPosition()))
          return side;
      return std::nullopt;
    }
    SmallVector<std::pair<Value, unsigned>> operands;
    linalgOp.mapIterationSpaceDimToAllOperandDims(loop.getPosition(), operands);
    reached.insert_range(operands);
  }
  return std::nullopt;
}

/// How a slice's offset goes with the loop's counters.
static llvm::Expected<Grid::Side>
findCut(scf::ForallOp forall, tensor::ParallelInsertSliceOp write, int dim) {
  OpFoldResult offset = write.getMixedOffsets()[dim];
  Grid::Side side = {.dim = dim, .size = write.getStaticSizes()[dim]};
  if (isZeroInteger(offset))
    return side;
  auto counter = dyn_cast<Value>(offset);
  if (auto apply =
          counter ? counter.getDefiningOp<affine::AffineApplyOp>() : nullptr) {
    AffineExpr expr = apply.getMap().getResult(0);
    side.scale = expr.getLargestKnownDivisor();
    bool scales =
        apply.getOperands().size() == 1 &&
        (expr == getAffineDimExpr(0, expr.getContext()) * side.scale ||
         expr == getAffineSymbolExpr(0, expr.getContext()) * side.scale);
    counter = scales ? apply.getOperand(0) : Value();
  }
  SmallVector<Value> counters = forall.getInductionVars();
  side.loop = int(llvm::find(counters, counter) - counters.begin());
  if (side.loop == forall.getRank() ||
      ShapedType::isDynamic(forall.getStaticStep()[side.loop]))
    return refuse("a block's tile has constant sizes, and these are not; give "
                  "tile_sizes");
  side.size = forall.getStaticStep()[side.loop] * side.scale;
  return side;
}

static llvm::Expected<Grid> adopt(scf::ForallOp forall) {
  SmallVector<tensor::ParallelInsertSliceOp> writes = getWrites(forall);
  if (!forall.getMapping() ||
      !llvm::all_of(*forall.getMapping(),
                    llvm::IsaPred<gpu::GPUBlockMappingAttr>) ||
      !getMakingStep(forall) || writes.empty())
    return refuse("this loop is not a grid of blocks; make it with "
                  "transform.heddle.tile_to_blocks, or with "
                  "tile_using_forall and a mapping to #gpu.block");
  Grid grid = {blame(forall)};
  tensor::ParallelInsertSliceOp write = writes[0];
  bool multiplies =
      llvm::any_of(collect<Operation *>(forall), Contraction::matches);
  unsigned kept = 0;
  for (int dim = 0; dim < write.getDestType().getRank(); ++dim) {
    llvm::Expected<Grid::Side> cut = findCut(forall, write, dim);
    if (!cut)
      return cut.takeError();
    std::optional<int> side = write.getDroppedDims()[dim]
                                  ? std::nullopt
                                  : findSide(write.getSource(), kept++);
    if (!multiplies && cut->loop >= 0 && cut->size > 1 &&
        !grid.sides[kColumns].exists())
      side = grid.sides[kRows].exists() ? kColumns : kRows;
    if (side && ShapedType::isDynamic(cut->size))
      return refuse("a block's tile has constant sizes; tile dimension {0} too",
                    dim);
    if (side)
      grid.sides[*side] = *cut;
    else if (cut->loop >= 0 && cut->size > 1)
      return refuse(
          "a block's tile has only rows and columns; tile dimension {0} by 1",
          dim);
    else if (cut->loop >= 0)
      grid.batches.push_back(*cut);
  }
  for (int side : {kColumns, kRows})
    if (!grid.sides[side].exists() && !multiplies)
      grid.sides[side].size =
          std::max<int64_t>(llvm::bit_floor(uint64_t(
                                kWalkedElements / grid.sides[1 - side].size)),
                            1);
  return grid;
}

llvm::Expected<Grid> Grid::analyze(Operation *op) {
  auto forall = dyn_cast<scf::ForallOp>(op);
  if (!forall)
    return refuse("expected the grid that transform.heddle.tile_to_blocks "
                  "returns, but found {0}",
                  op->getName().getStringRef());
  auto block = getChoice<BlockChoiceAttr>(forall);
  if (!block)
    return adopt(forall);
  Grid grid = {
      block.getStep(),
      {Side{.loop = int(block.getRowLoop()), .size = block.getRows()},
       Side{.loop = int(block.getColumnLoop()), .size = block.getColumns()}}};
  for (int loop = 0; loop < forall.getRank(); ++loop)
    if (loop != block.getRowLoop() && loop != block.getColumnLoop())
      grid.batches.push_back({.loop = loop});
  for (const Side &side : llvm::concat<const Side>(grid.sides, grid.batches))
    if (side.loop >= forall.getRank() ||
        (side.loop >= 0 && (forall.getStaticLowerBound()[side.loop] != 0 ||
                            forall.getStaticStep()[side.loop] != side.size)))
      return refuse(
          "a later step has changed the bounds of the grid made here");
  return grid;
}

Coord Grid::getProductShape(MmaChoiceAttr mma) const {
  auto getSize = [&](const Side &side) {
    return side.exists() || !usesFma(mma) ? side.size : 1;
  };
  return {getSize(sides[kRows]), getSize(sides[kColumns])};
}

} // namespace heddle
