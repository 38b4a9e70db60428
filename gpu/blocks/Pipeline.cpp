// A deeper ring lets copies run ahead of the product. A producer does so by
// itself; otherwise the loop is skewed. With 3 stages:
//
//     copy 0; copy 1
//     for k:  await k;  copy k + 2;  mma k;  release k
//
// An asynchronous product then also stays in flight into the next step:
//
//     for k:  await k;  mma k;  wait for mma k - 1;  release k - 1;  copy k + 2
//     wait for the last mma; release it

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/Loops.h"
#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {

static LogicalResult deepen(KernelOp kernel, RingOp ring,
                            PipelineChoiceAttr choice, const Target &target) {
  int64_t stageBytes = 0;
  for (Value buffer : ring.getBuffers()) {
    auto alloc = buffer.getDefiningOp<AllocOp>();
    alloc.getResult().setType(SlotsType::get(
        ring.getContext(), choice.getStages(), alloc.getType().getTile()));
    stageBytes += getSharedLayout(alloc).getSlotBytes();
  }
  return report(
      choice.getStep(),
      checkStages(choice.getStages(), stageBytes,
                  countSharedBytes(kernel) - choice.getStages() * stageBytes,
                  target));
}

/// Returns the op that frees the previous step's slot, or null if the product
/// cannot stay in flight.
static Operation *keepInFlight(scf::ForOp loop, Location loc) {
  for (auto [next, carried] :
       llvm::zip(loop.getYieldedValues(), loop.getRegionIterArgs())) {
    auto wait = next.getDefiningOp<MmaWaitOp>();
    auto mma = wait ? wait.getAccumulator().getDefiningOp<MmaOp>() : nullptr;
    if (!mma || mma.getAccumulator() != carried || !getRing(mma.getA()) ||
        !getRing(mma.getB()))
      return nullptr;
  }
  ReleaseOp release = *loop.getOps<ReleaseOp>().begin();
  // One wait, after a step's last product, leaves all of them pending.
  auto waits = llvm::to_vector(loop.getOps<MmaWaitOp>());
  MmaWaitOp wait = waits.pop_back_val();
  wait.setPending(loop.getNumResults());
  for (MmaWaitOp earlier : waits) {
    earlier.replaceAllUsesWith(earlier.getAccumulator());
    earlier.erase();
  }

  ImplicitLocOpBuilder b(loc, loop.getContext());
  b.setInsertionPointAfter(loop);
  for (Value sum : loop.getResults()) {
    auto last = MmaWaitOp::create(b, sum, wait.getInstruction(), 0);
    sum.replaceAllUsesExcept(last, last);
  }
  ifLess(b, loop.getLowerBound(), loop.getUpperBound()).clone(*release);

  b.setInsertionPoint(release);
  Operation *previous =
      ifLess(b, loop.getLowerBound(), loop.getInductionVar()).clone(*release);
  release.erase();
  return previous->getParentOp();
}

static bool copiesThroughRegisters(scf::ForOp loop) {
  return llvm::any_of(*loop.getBody(), [](Operation &op) {
    auto store = dyn_cast<StoreOp>(op);
    return store ? bool(store.getSlot()) : isa<CopyOp>(op) && !fillsRing(&op);
  });
}

LogicalResult pipeline(KernelOp kernel, const Target &target) {
  for (scf::ForOp loop : collect<scf::ForOp>(kernel)) {
    // Copies through registers are left to `prefetch`, and so is the choice.
    bool prefetches = copiesThroughRegisters(loop);
    auto choice = prefetches ? getChoice<PipelineChoiceAttr>(loop)
                             : takeChoice<PipelineChoiceAttr>(loop);
    auto awaits = loop.getOps<AwaitOp>();
    if (!choice || choice.getStages() == 1 || (prefetches && awaits.empty()))
      continue;
    if (!llvm::hasSingleElement(awaits))
      return emitError(choice.getStep())
             << "only copies to shared memory can run ahead, and this loop has "
                "none; apply transform.heddle.promote_operands to its "
                "contraction";
    AwaitOp await = *awaits.begin();
    if (failed(deepen(kernel, await.getRing().getDefiningOp<RingOp>(), choice,
                      target)))
      return failure();
    Operation *release = keepInFlight(loop, choice.getStep());
    Operation *afterFreeing = (release ? release : await)->getNextNode();
    if (!loop.getOps<AcquireOp>().empty())
      runAhead(loop,
               {getSlice(loop, fillsRing), choice.getStages() - 1,
                [&](Operation *) { return afterFreeing; }},
               choice.getStep());
  }
  return success();
}

} // namespace heddle::tile
