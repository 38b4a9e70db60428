// transform.heddle.tile_k

#include "gpu/analysis/Product.h"
#include "gpu/analysis/Reduction.h"
#include "transforms/FusionGroup.h"
#include "transforms/Step.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/SCF/Transforms/TileUsingInterface.h"
#include "mlir/Dialect/SCF/Utils/Utils.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

#include <numeric>

using namespace mlir;

namespace heddle {

static llvm::Error checkCanTileK(const Sized &sized) {
  auto op = dyn_cast<linalg::LinalgOp>(sized.op);
  if (!op || op.getNumReductionLoops() == 0)
    return refuse("expected a contraction or another reduction, but this {0} "
                  "reduces nothing",
                  sized.op->getName().getStringRef());
  if (!op.hasPureTensorSemantics())
    return refuse("expected an op on tensors, but found one on buffers");
  return checkIsNotEmpty(op);
}

/// The innermost reduced loop. But steps along that change the order of the
/// elements, so it is the outermost where the order shows, as in an argmax with
/// ties.
static unsigned getSteppedLoop(linalg::LinalgOp op) {
  SmallVector<unsigned> reduced;
  op.getReductionDims(reduced);
  std::optional<Reduction> reduction =
      llvm::expectedToOptional(Reduction::analyze(op));
  if (Contraction::matches(op) || Product::matches(op) ||
      (reduction && !reduction->comparison))
    std::ranges::reverse(reduced);
  auto *loop = llvm::find_if(reduced, [&](unsigned loop) {
    return op.getStaticLoopRanges()[loop] != 1;
  });
  return loop == reduced.end() ? reduced.front() : *loop;
}

/// Null if it fails.
static scf::ForOp tileK(RewriterBase &rewriter, linalg::LinalgOp op,
                        int64_t step) {
  SmallVector<OpFoldResult> tileSizes(op.getNumLoops(),
                                      rewriter.getIndexAttr(0));
  tileSizes[getSteppedLoop(op)] = rewriter.getIndexAttr(step);
  FailureOr<scf::SCFTilingResult> tiled =
      scf::tileUsingSCF(rewriter, cast<TilingInterface>(*op),
                        scf::SCFTilingOptions().setTileSizes(tileSizes));
  if (failed(tiled))
    return {};
  rewriter.replaceOp(op, tiled->replacements);
  return cast<scf::ForOp>(*tiled->loops.front());
}

static bool areSiblingsInBlock(Operation *first, Operation *second) {
  return isa<scf::ForallOp>(second->getParentOp()) &&
         Contraction::matches(first) && Contraction::matches(second) &&
         areSiblings(llvm::cantFail(Contraction::analyze(first)),
                     llvm::cantFail(Contraction::analyze(second)));
}

/// One loop for those of two siblings, with one slice of their common input.
static scf::ForOp fuseSiblings(RewriterBase &rewriter, scf::ForOp first,
                               scf::ForOp second) {
  if (second->isBeforeInBlock(first))
    std::swap(first, second);
  SetVector<Operation *> readers;
  getForwardSlice(first.getResult(0), &readers);
  for (Operation *op = second->getPrevNode(); op != first;) {
    Operation *reader = std::exchange(op, op->getPrevNode());
    if (readers.contains(reader))
      rewriter.moveOpAfter(reader, second);
  }
  scf::ForOp loop = fuseIndependentSiblingForLoops(first, second, rewriter);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, loop->getParentOp());
  return loop;
}

LogicalResult TileKOp::verify() { return verifySizes(*this, 1); }

StepResult TileKOp::apply(transform::TransformRewriter &rewriter,
                          transform::TransformResults &results,
                          transform::TransformState &state) {
  SmallVector<Sized> all;
  if (StepResult result = resolveEach(*this, state, checkCanTileK, all);
      !result.succeeded())
    return result;

  SmallVector<scf::ForOp> loops;
  while (!all.empty()) {
    auto op = cast<linalg::LinalgOp>(all.front().op);
    int64_t unit =
        getInBytes() ? tile::getElementBytes(op->getOperandTypes()[0]) : 1;
    int64_t step = llvm::divideCeilSigned(all.front().sizes[0], unit);
    auto scaled = tile::getChoice<tile::ScaledChoiceAttr>(op);
    if (scaled && scaled.getInInstruction())
      step *= getInBytes() && getElementTypeOrSelf(op->getOperand(0)).isFloat(4)
                  ? 2
                  : 1;
    else if (scaled &&
             scaled.getGroup() < op.getStaticLoopRanges()[getSteppedLoop(op)])
      step = std::gcd(step, scaled.getGroup());
    all.erase(all.begin());
    auto *sibling = llvm::find_if(all, [&](const Sized &other) {
      return other.op->getBlock() == op->getBlock() &&
             areSiblingsInBlock(op, other.op);
    });
    scf::ForOp loop = tileK(rewriter, op, step);
    if (loop && sibling != all.end()) {
      scf::ForOp other =
          tileK(rewriter, cast<linalg::LinalgOp>(sibling->op), step);
      loop = other ? fuseSiblings(rewriter, loop, other) : other;
      all.erase(sibling);
    }
    if (!loop)
      return emitDefiniteFailure("failed to tile a reduction");
    loops.push_back(loop);
  }
  SmallVector<Operation *> steps;
  for (scf::ForOp loop : loops)
    llvm::append_range(steps, loop.getOps<linalg::LinalgOp>());
  results.set(cast<OpResult>(getTiled()), steps);
  results.set(cast<OpResult>(getLoop()), loops);
  return StepResult::success();
}

} // namespace heddle
