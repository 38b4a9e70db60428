// transform.heddle.tile_k

#include "transforms/FusionGroup.h"
#include "transforms/Step.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/SCF/Transforms/TileUsingInterface.h"
#include "mlir/Dialect/SCF/Utils/Utils.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace heddle {

static llvm::Error checkCanTileK(const Contraction &contraction) {
  if (!contraction.op.hasPureTensorSemantics())
    return refuse(
        "expected a contraction on tensors, but found one on buffers");
  if (isa<scf::ForOp>(contraction.op->getParentOp()))
    return refuse("this contraction is already a step of a loop");
  return checkIsNotEmpty(contraction);
}

/// Null if it fails.
static scf::ForOp tileK(RewriterBase &rewriter, const Contraction &contraction,
                        int64_t step) {
  SmallVector<OpFoldResult> tileSizes(contraction.op.getNumLoops(),
                                      rewriter.getIndexAttr(0));
  tileSizes[contraction.reductionLoop] = rewriter.getIndexAttr(step);
  FailureOr<scf::SCFTilingResult> tiled =
      scf::tileUsingSCF(rewriter, cast<TilingInterface>(*contraction.op),
                        scf::SCFTilingOptions().setTileSizes(tileSizes));
  if (failed(tiled))
    return {};
  rewriter.replaceOp(contraction.op, tiled->replacements);
  return cast<scf::ForOp>(*tiled->loops.front());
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
  SmallVector<int64_t> sizes;
  SmallVector<Contraction> contractions;
  if (StepResult result =
          resolveOperands(*this, state, checkCanTileK, sizes, contractions);
      !result.succeeded())
    return result;

  SmallVector<scf::ForOp> loops;
  while (!contractions.empty()) {
    Contraction contraction = contractions.front();
    contractions.erase(contractions.begin());
    auto *sibling = llvm::find_if(contractions, [&](const Contraction &other) {
      return isa<scf::ForallOp>(other.op->getParentOp()) &&
             areSiblings(contraction, other);
    });
    int64_t unit =
        getInBytes()
            ? tile::getElementBytes(contraction.op->getOperandTypes()[0])
            : 1;
    int64_t step = llvm::divideCeilSigned(sizes[0], unit);
    scf::ForOp loop = tileK(rewriter, contraction, step);
    if (loop && sibling != contractions.end()) {
      scf::ForOp other = tileK(rewriter, *sibling, step);
      loop = other ? fuseSiblings(rewriter, loop, other) : other;
      contractions.erase(sibling);
    }
    if (!loop)
      return emitDefiniteFailure("failed to tile a contraction along K");
    loops.push_back(loop);
  }
  SmallVector<Operation *> steps;
  for (scf::ForOp loop : loops)
    llvm::copy_if(llvm::make_pointer_range(*loop.getBody()),
                  std::back_inserter(steps), Contraction::matches);
  results.set(cast<OpResult>(getTiled()), steps);
  results.set(cast<OpResult>(getLoop()), loops);
  return StepResult::success();
}

} // namespace heddle
