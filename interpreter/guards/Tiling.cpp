// Guards on the steps that cut an op into tiles.

#include "interpreter/guards/Tiling.h"

#include "interpreter/guards/Arguments.h"
#include "interpreter/guards/Guards.h"
#include "interpreter/guards/Reductions.h"

#include "mlir/Dialect/Linalg/TransformOps/LinalgTransformOps.h"

using namespace mlir;
using namespace mlir::transform;
using linalg::LinalgOp;

namespace heddle::interpreter {

/// Whether the index is a sum of loops with positive factors, and of a constant
/// that is not negative.
static bool isIncreasingSum(AffineExpr index) {
  if (auto constant = dyn_cast<AffineConstantExpr>(index))
    return constant.getValue() >= 0;
  auto binary = dyn_cast<AffineBinaryOpExpr>(index);
  if (!binary)
    return isa<AffineDimExpr>(index);
  if (index.getKind() == AffineExprKind::Add)
    return isIncreasingSum(binary.getLHS()) && isIncreasingSum(binary.getRHS());
  auto factor = dyn_cast<AffineConstantExpr>(binary.getRHS());
  return index.getKind() == AffineExprKind::Mul && factor &&
         factor.getValue() > 0 && isIncreasingSum(binary.getLHS());
}

static bool mayDecrease(AffineExpr index) {
  return index
      .walk([](AffineExpr part) {
        auto binary = dyn_cast<AffineBinaryOpExpr>(part);
        auto factor =
            binary ? dyn_cast<AffineConstantExpr>(binary.getRHS()) : nullptr;
        return WalkResult(failure(part.getKind() == AffineExprKind::Mod ||
                                  (part.getKind() != AffineExprKind::Add &&
                                   factor && factor.getValue() < 0)));
      })
      .wasInterrupted();
}

LogicalResult checkCanCut(const Step &step, Operation *op,
                          ArrayRef<int64_t> sizes) {
  if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op)) {
    uint64_t row = softmax.getDimension();
    int64_t length = softmax.getInputOperandType().getDimSize(row);
    if (row < sizes.size() && sizes[row] != 0 &&
        (ShapedType::isDynamic(length) || sizes[row] < length))
      return step.emitError(op)
             << "dimension " << row << " is the one that this softmax sums "
             << "along, so each tile would be normalized by itself; leave it "
             << "whole, or decompose the op first";
  }
  auto structured = dyn_cast<LinalgOp>(op);
  if (!structured)
    return success();
  if (llvm::is_contained(structured.getStaticLoopRanges(), 0))
    return step.emitError(op) << "this " << op->getName() << " has a size of "
                              << "0, so there is nothing to tile; leave it out";
  for (AffineMap map : structured.getIndexingMapsArray())
    for (AffineExpr index : map.getResults())
      for (auto [loop, size] : llvm::enumerate(sizes))
        if (size != 0 && index.isFunctionOfDim(loop) && !isIncreasingSum(index))
          return step.suspect(op)
                 << "dimension " << loop << " cannot be tiled: in the indexing "
                 << "map " << AffineMapAttr::get(map) << ", its index is not a "
                 << "sum of loops with positive factors, so a tile would read "
                 << "the wrong slice; leave this dimension whole";
  // Upstream slices whole dimensions too, from their first index to their last.
  for (AffineMap map : structured.getIndexingMapsArray())
    if (llvm::any_of(map.getResults(), mayDecrease) &&
        llvm::any_of(sizes, [](int64_t size) { return size != 0; }))
      return step.suspect(op)
             << "an index of the map " << AffineMapAttr::get(map)
             << " can decrease, so every tile would read the wrong slice; "
                "leave this op out";
  return success();
}

/// Cutting any reduction loop but the first changes the order of the terms.
static LogicalResult prepareToCut(const Step &step, Operation *op,
                                  ArrayRef<int64_t> sizes) {
  if (failed(checkCanCut(step, op, sizes)))
    return failure();
  auto structured = dyn_cast<LinalgOp>(op);
  SmallVector<unsigned> reductions;
  if (structured)
    structured.getReductionDims(reductions);
  for (size_t next = 1; next < reductions.size(); ++next)
    if (reductions[next] < sizes.size() && sizes[reductions[next]] != 0)
      return prepareToReorder(step, structured);
  return success();
}

static size_t countCuts(ArrayRef<int64_t> sizes) {
  return sizes.size() - llvm::count(sizes, 0);
}

static LogicalResult checkTileSizes(const Step &step, StringRef what,
                                    ArrayRef<int64_t> sizes,
                                    TilingInterface op) {
  return failure(failed(checkSizes(step, what, sizes, 0)) ||
                 failed(checkCount(step, what, sizes.size(), op,
                                   op.getLoopIteratorTypes().size(),
                                   /*allowsFewer=*/true)) ||
                 failed(prepareToCut(step, op, sizes)));
}

static LogicalResult checkHasLoop(const Step &step, ArrayRef<int64_t> sizes) {
  if (countCuts(sizes) != 0)
    return success();
  return step.emitError() << getShortName(step.op) << " has no non-zero tile "
                          << "size, so there is no loop to return; give one, "
                          << "or drop the step";
}

static LogicalResult checkLoopCount(const Step &step, ArrayRef<int64_t> sizes,
                                    size_t declared) {
  if (countCuts(sizes) == declared)
    return success();
  return step.emitError() << "the tile sizes [" << sizes << "] make "
                          << formatCount(countCuts(sizes), "loop")
                          << ", but the step declares " << declared
                          << "; a size of 0 makes no loop, even in a param";
}

std::optional<size_t> findCutReduction(TilingInterface op,
                                       ArrayRef<int64_t> sizes) {
  auto structured = dyn_cast<LinalgOp>(*op);
  for (auto [loop, kind, size] :
       llvm::zip(llvm::seq(sizes.size()), op.getLoopIteratorTypes(), sizes)) {
    bool isShared = kind == utils::IteratorType::reduction;
    if (structured)
      for (OpOperand &init : structured.getDpsInitsMutable())
        isShared |=
            !structured.getMatchingIndexingMap(&init).isFunctionOfDim(loop);
    if (size != 0 && isShared)
      return loop;
  }
  return std::nullopt;
}

/// `sizes` are those of the tiles or, if `isCount`, their numbers. One tile has
/// nothing to race with.
static LogicalResult checkIsParallel(const Step &step, TilingInterface op,
                                     Numbers sizes, bool isCount = false) {
  if (auto structured = dyn_cast<LinalgOp>(*op))
    for (auto [size, extent] :
         llvm::zip(sizes, structured.getStaticLoopRanges()))
      if (isCount ? size == 1 : ShapedType::isStatic(extent) && size >= extent)
        size = 0;
  std::optional<size_t> loop = findCutReduction(op, sizes);
  if (!loop)
    return success();
  return step.emitError(op)
         << "dimension " << *loop << " is a reduction, and cannot be "
         << "distributed with scf.forall: its iterations would race on the "
         << "output; give it size 0, or use tile_reduction_using_forall";
}

/// A partial order stands for the same followed by the remaining loops.
static LogicalResult checkInterchange(const Step &step, Numbers order,
                                      TilingInterface op) {
  size_t loops = op.getLoopIteratorTypes().size();
  if (order.size() < loops)
    llvm::append_range(order, llvm::seq<int64_t>(order.size(), loops));
  return checkPermutation(step, "interchange", order, op, loops);
}

static LogicalResult guardFor(TileUsingForOp tile, const Step &step) {
  if (failed(checkNoneIsScalable(step, tile.getScalableSizes())))
    return failure();
  return forEachTarget<TilingInterface>(step, [&](TilingInterface op) {
    FailureOr<Numbers> sizes =
        getNumbers(step, "tile size", tile.getMixedSizes(), op);
    return failure(
        failed(sizes) ||
        failed(checkTileSizes(step, "tile size", *sizes, op)) ||
        failed(checkLoopCount(step, *sizes, tile.getLoops().size())) ||
        failed(checkInterchange(step, Numbers(tile.getInterchange()), op)));
  });
}

LogicalResult checkMapping(const Step &step, ArrayAttr mapping,
                           ArrayRef<int64_t> sizes) {
  if (!mapping || mapping.empty())
    return success();
  size_t count =
      llvm::count_if(mapping, llvm::IsaPred<DeviceMappingAttrInterface>);
  if (count == countCuts(sizes))
    return success();
  return step.emitError() << "the mapping names " << formatCount(count, "id")
                          << " for " << formatCount(countCuts(sizes), "loop")
                          << "; give one for each size that is not 0";
}

/// The slice of an idle thread is empty only where each index is one loop.
static LogicalResult checkNoneIsIdle(const Step &step, Operation *op,
                                     ArrayRef<int64_t> threads) {
  auto structured = dyn_cast<LinalgOp>(op);
  if (!structured || structured.hasOnlyProjectedPermutations())
    return success();
  for (auto [count, extent] :
       llvm::zip(threads, structured.getStaticLoopRanges()))
    if (count != 0 &&
        (ShapedType::isDynamic(count) || ShapedType::isDynamic(extent) ||
         (count - 1) * llvm::divideCeilSigned(extent, count) >= extent))
      return step.suspect(op)
             << "a thread may be left with no work, and this op's compound "
             << "indices would slice out of bounds for it; use tile_sizes";
  return success();
}

static LogicalResult guardForall(TileUsingForallOp tile, const Step &step) {
  bool isCount =
      tile.getPackedNumThreads() || !tile.getMixedNumThreads().empty();
  StringRef what = isCount ? "num_threads value" : "tile size";
  Value packed =
      isCount ? tile.getPackedNumThreads() : tile.getPackedTileSizes();
  return forEachTarget<TilingInterface>(step, [&](TilingInterface op) {
    FailureOr<Numbers> sizes =
        packed ? getNumbers(step, what, packed)
               : getNumbers(step, what,
                            isCount ? tile.getMixedNumThreads()
                                    : tile.getMixedTileSizes(),
                            op);
    return failure(failed(sizes) ||
                   failed(checkTileSizes(step, what, *sizes, op)) ||
                   failed(checkHasLoop(step, *sizes)) ||
                   failed(checkIsParallel(step, op, *sizes, isCount)) ||
                   (isCount && failed(checkNoneIsIdle(step, op, *sizes))) ||
                   failed(checkMapping(step, tile.getMappingAttr(), *sizes)));
  });
}

/// What it fuses is left to Fusion.cpp.
static LogicalResult guardFuse(FuseOp fuse, const Step &step) {
  return forEachTarget<TilingInterface>(step, [&](TilingInterface op) {
    FailureOr<Numbers> sizes =
        getNumbers(step, "tile size", fuse.getMixedTileSizes(), op);
    if (failed(sizes))
      return failure();
    FailureOr<Numbers> order =
        getNumbers(step, "loop position", fuse.getMixedTileInterchange(), op);
    return failure(
        failed(order) ||
        failed(checkTileSizes(step, "tile size", *sizes, op)) ||
        (fuse.getUseForall() && failed(checkHasLoop(step, *sizes))) ||
        failed(fuse.getUseForall()
                   ? checkIsParallel(step, op, *sizes)
                   : checkLoopCount(step, *sizes, fuse.getLoops().size())) ||
        failed(checkInterchange(step, *order, op)));
  });
}

static LogicalResult checkDimension(const Step &step, int64_t dimension,
                                    LinalgOp op) {
  if (failed(
          checkPositions(step, "dimension", dimension, op, op.getNumLoops())))
    return failure();
  Numbers cuts(op.getNumLoops(), 0);
  cuts[dimension] = 1;
  return prepareToCut(step, op, cuts);
}

static LogicalResult guardSplit(SplitOp split, const Step &step) {
  FailureOr<Numbers> points = Numbers{int64_t(split.getStaticChunkSizes())};
  if (Value handle = split.getDynamicChunkSizes())
    points = getNumbers(step, "split point", handle);
  if (failed(points) || failed(checkSizes(step, "split point", *points, 1)))
    return failure();
  return forEachTarget<LinalgOp>(step, [&](LinalgOp op) -> LogicalResult {
    if (failed(checkDimension(step, split.getDimension(), op)))
      return failure();
    int64_t extent = op.getStaticLoopRanges()[split.getDimension()];
    if (ShapedType::isStatic(extent) && points->size() == 1 &&
        points->front() >= extent)
      split.emitWarning() << "split point " << points->front()
                          << " leaves nothing after it, so an op whose extent "
                          << "is " << extent << " stays whole";
    return success();
  });
}

template <typename Op>
static LogicalResult guardTargetSize(Op sizes, const Step &step) {
  if (failed(checkSizes(step, "target_size", sizes.getTargetSize(), 1)))
    return failure();
  return forEachTarget<LinalgOp>(step, [&](LinalgOp op) {
    return checkPositions(step, "dimension", sizes.getDimension(), op,
                          op.getNumLoops());
  });
}

static LogicalResult guardDivisor(MultiTileSizesOp sizes, const Step &step) {
  return checkSizes(step, "divisor", sizes.getDivisor(), 1);
}

static LogicalResult guardScalarize(ScalarizeOp, const Step &step) {
  return forEachTarget<LinalgOp>(step, [&](LinalgOp op) {
    Numbers cuts;
    for (int64_t extent : op.getStaticLoopRanges())
      cuts.push_back(ShapedType::isDynamic(extent));
    return prepareToCut(step, op, cuts);
  });
}

void addTilingGuards(Guards &guards) {
  guards.add(guardFor);
  guards.add(guardForall);
  guards.add(guardFuse);
  guards.add(guardSplit);
  guards.add(guardTargetSize<MultiTileSizesOp>);
  guards.add(guardTargetSize<ContinuousTileSizesOp>);
  guards.add(guardDivisor);
  guards.add(guardScalarize);
}

} // namespace heddle::interpreter
