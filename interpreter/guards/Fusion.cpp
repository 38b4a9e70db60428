// Guards on the steps that compute a producer inside its consumer's tiles.

#include "interpreter/guards/Arguments.h"
#include "interpreter/guards/Guards.h"
#include "interpreter/guards/Tiling.h"

#include "mlir/Dialect/Linalg/TransformOps/LinalgTransformOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::transform;
using linalg::LinalgOp;

namespace heddle::interpreter {

static LogicalResult checkCanCutAnywhere(const Step &step, Operation *op) {
  if (isa<linalg::SoftmaxOp>(op))
    return step.suspect(op)
           << "a tile that holds part of a softmax's row is normalized by "
           << "itself; keep the rows whole, or decompose the op first";
  auto structured = dyn_cast<LinalgOp>(op);
  return checkCanCut(step, op,
                     Numbers(structured ? structured.getNumLoops() : 0, 1));
}

/// Checks all that tiling `consumer` would pull into its loops.
static LogicalResult checkProducers(const Step &step, Operation *consumer) {
  SetVector<Operation *> fused;
  fused.insert(consumer);
  for (size_t next = 0; next < fused.size(); ++next)
    for (Value operand : fused[next]->getOperands())
      if (auto producer = operand.getDefiningOp<TilingInterface>())
        if (fused.insert(producer) &&
            failed(checkCanCutAnywhere(step, producer)))
          return failure();
  return success();
}

static LogicalResult checkInitStaysOutside(const Step &step, TilingInterface op,
                                           ArrayRef<int64_t> sizes) {
  std::optional<size_t> loop = findCutReduction(op, sizes);
  auto styled = dyn_cast<DestinationStyleOpInterface>(*op);
  if (!loop || !styled)
    return success();
  for (Value init : styled.getDpsInits())
    if (auto producer = init.getDefiningOp<TilingInterface>())
      return step.suspect(op)
             << "dimension " << *loop << " is a reduction, so the fused "
             << producer->getName() << " would start the sum again in each of "
             << "its tiles; give it size 0 here, and tile it afterwards with "
             << "tile_using_for";
  return success();
}

static LogicalResult guardFuse(FuseOp fuse, const Step &step) {
  return forEachTarget<TilingInterface>(step, [&](TilingInterface op) {
    FailureOr<Numbers> sizes =
        getNumbers(step, "tile size", fuse.getMixedTileSizes(), op);
    return failure(failed(sizes) ||
                   failed(checkInitStaysOutside(step, op, *sizes)) ||
                   failed(checkProducers(step, op)));
  });
}

/// Whether each turn of a loop takes a slice of its own: a slice at the loop's
/// counter, which is no longer than the loop's step, since tiling made it.
static bool isSliceOfItsOwn(tensor::ExtractSliceOp slice,
                            LoopLikeOpInterface loop) {
  SetVector<Value> sources(slice.getOffsets().begin(),
                           slice.getOffsets().end());
  for (size_t next = 0; next < sources.size(); ++next)
    if (auto apply = sources[next].getDefiningOp<affine::AffineApplyOp>())
      sources.insert_range(apply->getOperands());
  return llvm::all_of(
      loop.getLoopInductionVars().value_or(SmallVector<Value>()),
      [&](Value counter) { return sources.contains(counter); });
}

/// A producer of what a loop carries is computed afresh on each slice of it.
static LogicalResult checkCarriedValue(const Step &step, Operation *producer,
                                       scf::ForOp loop) {
  for (auto [init, carried] :
       llvm::zip(loop.getInitArgs(), loop.getRegionIterArgs()))
    if (init.getDefiningOp() == producer)
      for (Operation *user : carried.getUsers())
        if (auto slice = dyn_cast<tensor::ExtractSliceOp>(user);
            slice && !isSliceOfItsOwn(slice, loop))
          return step.suspect(loop)
                 << "this is a reduction loop, so the fused "
                 << producer->getName() << " would start the sum again on each "
                 << "turn; fuse it into a loop over parallel dimensions, "
                 << "before tiling the reduction";
  return success();
}

static LogicalResult guardFuseInto(FuseIntoContainingOp fuse,
                                   const Step &step) {
  for (Operation *container : step.state.getPayloadOps(fuse.getContainingOp()))
    for (Operation *producer : step.state.getPayloadOps(fuse.getProducerOp())) {
      if (producer->isAncestor(container) || container->isAncestor(producer))
        return step.emitError(producer)
               << "this " << producer->getName() << " is not outside the "
               << container->getName() << " that it is to be fused into; name "
               << "the producer first, and then the loop";
      if (!isMemoryEffectFree(producer) &&
          !isa<bufferization::AllocTensorOp>(producer))
        return step.emitError(producer)
               << "this " << producer->getName() << " touches memory, so it "
               << "cannot be repeated in a loop; fuse before bufferization";
      auto loop = dyn_cast<scf::ForOp>(container);
      if (failed(checkCanCutAnywhere(step, producer)) ||
          (loop && failed(checkCarriedValue(step, producer, loop))))
        return failure();
    }
  return success();
}

void addFusionGuards(Guards &guards) {
  guards.add(guardFuse);
  guards.add(guardFuseInto);
}

} // namespace heddle::interpreter
