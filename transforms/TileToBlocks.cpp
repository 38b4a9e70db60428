// transform.heddle.tile_to_blocks

#include "transforms/FusionGroup.h"
#include "transforms/Step.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/Transforms/TileUsingInterface.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace heddle {

/// Two accumulators of this size take half of a multiprocessor's registers.
static constexpr int64_t kMaxPairedElements = int64_t{128} * 128;

/// Tiles the group's last op: its tile loops by `sizes`, the other parallel
/// ones by 1.
static FailureOr<scf::SCFTilingResult> tileLastOp(RewriterBase &rewriter,
                                                  const FusionGroup &group,
                                                  ArrayRef<int64_t> sizes,
                                                  Location step) {
  linalg::LinalgOp last = group.getLast();
  SmallVector<unsigned> parallel;
  last.getParallelDims(parallel);

  SmallVector<OpFoldResult> tileSizes(last.getNumLoops(),
                                      rewriter.getIndexAttr(0));
  SmallVector<Attribute> mapping;
  tile::Coord gridLoops = {-1, -1};
  for (auto [position, loop] : llvm::enumerate(parallel)) {
    tileSizes[loop] = rewriter.getIndexAttr(1);
    for (int dim : {tile::kRows, tile::kColumns}) {
      if (int(loop) != group.tileLoops[dim])
        continue;
      tileSizes[loop] = rewriter.getIndexAttr(sizes[dim]);
      gridLoops[dim] = position;
    }
    // Canonicalization keeps a mapped loop even if it has one iteration.
    mapping.push_back(rewriter.getAttr<gpu::GPUBlockMappingAttr>(
        gpu::MappingId(uint64_t(gpu::MappingId::LinearDim0) + parallel.size() -
                       1 - position)));
  }

  FailureOr<scf::SCFTilingResult> tiled = scf::tileUsingSCF(
      rewriter, cast<TilingInterface>(*last),
      scf::SCFTilingOptions()
          .setLoopType(scf::SCFTilingOptions::LoopType::ForallOp)
          .setTileSizes(tileSizes)
          .setMapping(mapping));
  if (succeeded(tiled))
    tiled->loops[0]->setAttr(
        tile::BlockChoiceAttr::kName,
        rewriter.getAttr<tile::BlockChoiceAttr>(
            sizes[0], sizes[1], gridLoops[0], gridLoops[1], step));
  return tiled;
}

/// The distinct slices of the producer's result inside the grid. Equal ones are
/// merged, so that an op with two consumers is fused once.
static SmallVector<tensor::ExtractSliceOp>
mergeSlicesOf(RewriterBase &rewriter, Operation *producer, scf::ForallOp grid) {
  SmallVector<tensor::ExtractSliceOp> slices;
  for (auto slice :
       llvm::make_early_inc_range(grid.getOps<tensor::ExtractSliceOp>())) {
    Value source = slice.getSource();
    if (auto out = dyn_cast<BlockArgument>(source);
        out && out.getOwner() == grid.getBody())
      source = grid.getTiedOpOperand(out)->get();
    if (source.getDefiningOp() != producer)
      continue;
    auto *twin = llvm::find_if(slices, [&](tensor::ExtractSliceOp other) {
      return other.isSameAs(slice, isEqualConstantIntOrValue);
    });
    if (twin == slices.end())
      slices.push_back(slice);
    else
      rewriter.replaceOp(slice, *twin);
  }
  return slices;
}

static FailureOr<scf::ForallOp> tileGroup(RewriterBase &rewriter,
                                          const FusionGroup &group,
                                          ArrayRef<int64_t> sizes,
                                          Location step) {
  FailureOr<scf::SCFTilingResult> tiled =
      tileLastOp(rewriter, group, sizes, step);
  if (failed(tiled))
    return failure();
  auto grid = cast<scf::ForallOp>(*tiled->loops[0]);
  rewriter.replaceAllUsesWith(group.getLast()->getResults(),
                              tiled->replacements);

  for (Operation *producer : llvm::reverse(ArrayRef(group.ops).drop_back())) {
    for (tensor::ExtractSliceOp slice :
         mergeSlicesOf(rewriter, producer, grid)) {
      if (!scf::tileAndFuseProducerOfSlice(rewriter, slice, tiled->loops))
        return failure();
      rewriter.eraseOp(slice);
    }
  }
  for (Operation *op : llvm::reverse(group.ops)) {
    // A use for its size alone would keep the untiled op alive.
    rewriter.replaceUsesWithIf(
        op->getResult(0), cast<linalg::LinalgOp>(op).getDpsInits()[0],
        [](OpOperand &use) { return needsOnlySizes(use.getOwner()); });
    if (op->use_empty())
      rewriter.eraseOp(op);
  }
  // Siblings stay siblings if they have one slice of their common input.
  if (llvm::count_if(llvm::make_pointer_range(*grid.getBody()),
                     Contraction::matches) > 1) {
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, grid);
  }
  return grid;
}

LogicalResult TileToBlocksOp::verify() { return verifySizes(*this, 2); }

StepResult TileToBlocksOp::apply(transform::TransformRewriter &rewriter,
                                 transform::TransformResults &results,
                                 transform::TransformState &state) {
  SmallVector<int64_t> sizes;
  SmallVector<Contraction> contractions;
  if (StepResult result =
          resolveOperands(*this, state, checkIsUntiled, sizes, contractions);
      !result.succeeded())
    return result;

  SmallVector<Operation *> tiles, grids;
  while (!contractions.empty()) {
    Contraction contraction = contractions.front();
    contractions.erase(contractions.begin());
    contraction.op = raiseToTensors(rewriter, contraction.op);
    FusionGroup group = FusionGroup::around(contraction);
    SmallVector<Operation *> siblings = findSiblings(contraction);
    auto *sibling = llvm::find_if(contractions, [&](const Contraction &other) {
      return llvm::is_contained(siblings, other.op.getOperation());
    });
    if (sibling != contractions.end() &&
        sizes[0] * sizes[1] <= kMaxPairedElements) {
      group.merge(FusionGroup::around(*sibling));
      contractions.erase(sibling);
    }
    FailureOr<scf::ForallOp> grid = tileGroup(rewriter, group, sizes, getLoc());
    if (failed(grid))
      return emitDefaultDefiniteFailure(contraction.op);
    grids.push_back(*grid);
    llvm::copy_if(llvm::make_pointer_range(*grid->getBody()),
                  std::back_inserter(tiles), Contraction::matches);
  }
  results.set(cast<OpResult>(getTiled()), tiles);
  results.set(cast<OpResult>(getGrid()), grids);
  return StepResult::success();
}

} // namespace heddle
