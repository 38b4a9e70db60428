// transform.heddle.tile_k

#include "transforms/Step.h"

#include "mlir/Dialect/SCF/Transforms/TileUsingInterface.h"

using namespace mlir;

namespace heddle {

static llvm::Error checkCanTileK(const Contraction &contraction) {
  if (!contraction.op.hasPureTensorSemantics())
    return refuse(
        "expected a contraction on tensors, but found one on buffers");
  if (isa<scf::ForOp>(contraction.op->getParentOp()))
    return refuse("this contraction is already a step of a loop");
  if (llvm::is_contained(contraction.op.getStaticLoopRanges(), 0))
    return refuse(
        "this contraction has a size of 0, so there is nothing to tile");
  return llvm::Error::success();
}

LogicalResult TileKOp::verify() { return verifySizes(*this, 1); }

StepResult TileKOp::apply(transform::TransformRewriter &rewriter,
                          transform::TransformResults &results,
                          transform::TransformState &state) {
  SmallVector<int64_t> sizes;
  if (StepResult result = resolveSizes(*this, state, sizes);
      !result.succeeded())
    return result;
  SmallVector<Contraction> contractions;
  if (StepResult result = getContractions(*this, getTarget(), state,
                                          checkCanTileK, contractions);
      !result.succeeded())
    return result;

  SmallVector<Operation *> steps, loops;
  for (const Contraction &contraction : contractions) {
    SmallVector<OpFoldResult> tileSizes(contraction.op.getNumLoops(),
                                        rewriter.getIndexAttr(0));
    int64_t unit =
        getInBytes()
            ? tile::getElementBytes(contraction.op->getOperandTypes()[0])
            : 1;
    tileSizes[contraction.reductionLoop] =
        rewriter.getIndexAttr(llvm::divideCeilSigned(sizes[0], unit));
    FailureOr<scf::SCFTilingResult> tiled =
        scf::tileUsingSCF(rewriter, cast<TilingInterface>(*contraction.op),
                          scf::SCFTilingOptions().setTileSizes(tileSizes));
    if (failed(tiled))
      return emitDefaultDefiniteFailure(contraction.op);
    rewriter.replaceOp(contraction.op, tiled->replacements);
    steps.push_back(tiled->tiledOps.front());
    loops.push_back(tiled->loops.front());
  }
  results.set(cast<OpResult>(getTiled()), steps);
  results.set(cast<OpResult>(getLoop()), loops);
  return StepResult::success();
}

} // namespace heddle
