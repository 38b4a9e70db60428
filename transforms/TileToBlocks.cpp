// transform.heddle.tile_to_blocks

#include "gpu/analysis/Product.h"
#include "gpu/analysis/Reduction.h"
#include "transforms/Flatten.h"
#include "transforms/Step.h"
#include "transforms/TileGroup.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace heddle {

using linalg::LinalgOp;

/// Two accumulators of this size take half of a multiprocessor's registers.
static constexpr int64_t kMaxPairedElements = int64_t{128} * 128;

/// The op's loops that go along a tile's rows and its columns. -1 where none
/// does.
static std::array<int, 2> findTileLoops(LinalgOp op) {
  if (auto contraction = llvm::expectedToOptional(Contraction::analyze(op)))
    return contraction->tileLoops;
  Cuts cuts = cutParallelLoops(op);
  bool isOfInput = op.getNumReductionLoops() > 0 && getMainInput(op) &&
                   op.getMatchingIndexingMap(getMainInput(op))
                       .isProjectedPermutation(/*allowZeroInResults=*/true);
  SmallVector<int> loops = {-1, -1};
  for (AffineExpr index :
       (isOfInput ? op.getMatchingIndexingMap(getMainInput(op))
                  : op.getIndexingMapsArray().back())
           .getResults())
    if (auto loop = dyn_cast<AffineDimExpr>(index);
        loop && cuts[loop.getPosition()] != kWhole)
      loops.push_back(int(loop.getPosition()));
  if (!isOfInput)
    return {loops.end()[-2], loops.back()};
  return reducesRows(op) ? std::array{loops.back(), -1}
                         : std::array{-1, loops.back()};
}

static scf::ForallOp makeGrid(RewriterBase &rewriter, LinalgOp anchor,
                              const FusionGroup &group, ArrayRef<int64_t> sizes,
                              Location step, DenseSet<Operation *> &erased) {
  SmallVector<unsigned> parallel;
  anchor.getParallelDims(parallel);
  rewriter.setInsertionPoint(anchor);
  SmallVector<Range> ranges =
      anchor.createLoopRanges(rewriter, anchor.getLoc());
  // A reduction to one number has a grid of one block.
  SmallVector<OpFoldResult> extents(std::max<size_t>(parallel.size(), 1),
                                    rewriter.getIndexAttr(1));
  SmallVector<int64_t> steps(extents.size(), 1);
  tile::Coord gridLoops = {-1, -1};
  std::array<int, 2> tileLoops = findTileLoops(anchor);
  for (auto [position, loop] : llvm::enumerate(parallel)) {
    extents[position] = ranges[loop].size;
    for (int dim : {tile::kRows, tile::kColumns})
      if (int(loop) == tileLoops[dim]) {
        steps[position] = sizes[dim];
        gridLoops[dim] = int64_t(position);
      }
  }
  scf::ForallOp grid = tileGroup(rewriter, group, extents, steps, erased);
  grid->setAttr(tile::BlockChoiceAttr::kName,
                rewriter.getAttr<tile::BlockChoiceAttr>(
                    sizes[0], sizes[1], gridLoops[0], gridLoops[1], step));
  // Siblings stay siblings if they have one slice of their common input.
  if (llvm::count_if(llvm::make_pointer_range(*grid.getBody()),
                     Contraction::matches) > 1) {
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, grid);
  }
  return grid;
}

/// Of the other contractions, only those may join that the handle has still to
/// come.
static FusionGroup
findGroup(LinalgOp op, ArrayRef<int64_t> sizes, bool takesWholeRows,
          function_ref<bool(Operation *)> isToCome,
          function_ref<SmallVector<Operation *>()> listToCome) {
  std::optional<Contraction> contraction =
      llvm::expectedToOptional(Contraction::analyze(op));
  if (!contraction)
    return FusionGroup::ofRows(op, cutParallelLoops(op));
  if (takesWholeRows)
    return FusionGroup::ofRows(*contraction, listToCome());
  FusionGroup group = FusionGroup::around(*contraction);
  SmallVector<Operation *> siblings = findSiblings(*contraction);
  auto *sibling = llvm::find_if(siblings, isToCome);
  if (sibling != siblings.end() && sizes[0] * sizes[1] <= kMaxPairedElements)
    group.merge(
        FusionGroup::around(llvm::cantFail(Contraction::analyze(*sibling))));
  return group;
}

static llvm::Error checkSpansColumns(const Sized &sized) {
  std::optional<Contraction> contraction =
      llvm::expectedToOptional(Contraction::analyze(sized.op));
  if (!contraction)
    return Product::matches(sized.op)
               ? refuse("apply transform.heddle.flatten to this product before "
                        "whole_rows")
               : llvm::Error::success();
  if (llvm::is_contained(contraction->tileLoops, -1))
    return refuse("whole_rows needs a product of matrices, and an input of "
                  "this one is a vector");
  int64_t columns =
      contraction->op
          .getStaticLoopRanges()[contraction->tileLoops[tile::kColumns]];
  if (ShapedType::isDynamic(columns))
    return refuse("whole_rows needs a number of columns that is static, and "
                  "this one is not");
  if (columns > sized.sizes[tile::kColumns])
    return refuse(
        "whole_rows needs a tile that spans all {0} columns, but it has {1}",
        columns, sized.sizes[tile::kColumns]);
  return llvm::Error::success();
}

/// The ops of a grid that later steps are for.
static SmallVector<Operation *> findTiled(scf::ForallOp grid) {
  auto ops = llvm::filter_to_vector(llvm::make_pointer_range(*grid.getBody()),
                                    llvm::IsaPred<LinalgOp>);
  auto reduces = [](Operation *op) {
    return cast<LinalgOp>(op).getNumReductionLoops() > 0;
  };
  if (llvm::any_of(ops, Contraction::matches))
    return llvm::filter_to_vector(ops, Contraction::matches);
  return llvm::any_of(ops, reduces) ? llvm::filter_to_vector(ops, reduces)
                                    : SmallVector<Operation *>{ops.front()};
}

LogicalResult TileToBlocksOp::verify() { return verifySizes(*this, 2); }

StepResult TileToBlocksOp::apply(transform::TransformRewriter &rewriter,
                                 transform::TransformResults &results,
                                 transform::TransformState &state) {
  SmallVector<Sized> all;
  // The later products of a chain go along their columns a tile at a time.
  auto held = llvm::to_vector(state.getPayloadOps(getTarget()));
  DenseSet<Operation *> chained;
  auto check = [&](const Sized &sized) -> llvm::Error {
    if (llvm::Error reason = checkCanTile(sized.op);
        reason || !getWholeRows() || chained.contains(sized.op))
      return reason;
    if (llvm::Error reason = checkSpansColumns(sized))
      return reason;
    if (auto contraction =
            llvm::expectedToOptional(Contraction::analyze(sized.op));
        contraction && contraction->op.hasPureTensorSemantics())
      chained.insert_range(FusionGroup::ofRows(*contraction, held).ops);
    return llvm::Error::success();
  };
  if (StepResult result = resolveEach(*this, state, check, all);
      !result.succeeded())
    return result;

  SetVector<Operation *> toCome(llvm::from_range, held);
  DenseSet<Operation *> erased;
  SmallVector<Operation *> tiles, grids;
  for (auto &[op, sizes] : all) {
    if (erased.contains(op))
      continue;
    erased.insert(op);
    auto isToCome = [&](Operation *other) {
      return toCome.contains(other) && !erased.contains(other);
    };
    SmallVector<Operation *> parts = Contraction::matches(op)
                                         ? SmallVector{op}
                                         : flatten(rewriter, op, erased);
    // A softmax's first reduction takes its second along.
    if (!Contraction::matches(parts[0]))
      parts.truncate(1);
    for (Operation *part : parts) {
      LinalgOp anchor = raiseToTensors(rewriter, cast<LinalgOp>(part));
      FusionGroup group =
          findGroup(anchor, sizes, getWholeRows(), isToCome,
                    [&] { return llvm::filter_to_vector(toCome, isToCome); });
      scf::ForallOp grid =
          makeGrid(rewriter, anchor, group, sizes, getLoc(), erased);
      grids.push_back(grid);
      tiles.append(findTiled(grid));
    }
  }
  results.set(cast<OpResult>(getTiled()), tiles);
  results.set(cast<OpResult>(getGrid()), grids);
  return StepResult::success();
}

} // namespace heddle
