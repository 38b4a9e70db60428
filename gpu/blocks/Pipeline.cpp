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

/// Returns the number of stages.
static FailureOr<int64_t> deepen(KernelOp kernel, ArrayRef<AwaitOp> awaits,
                                 PipelineChoiceAttr choice,
                                 const Target &target) {
  SmallVector<AllocOp> buffers;
  int64_t stageBytes = 0;
  for (AwaitOp await : awaits)
    for (Value buffer : await.getRing().getDefiningOp<RingOp>().getBuffers())
      stageBytes +=
          getSharedLayout(buffers.emplace_back(buffer.getDefiningOp<AllocOp>()))
              .getSlotBytes();
  for (int64_t stages = choice.getStages();; --stages) {
    for (AllocOp alloc : buffers)
      alloc.getResult().setType(SlotsType::get(alloc.getContext(), stages,
                                               alloc.getType().getTile()));
    int64_t bytes = countSharedBytes(kernel);
    if (bytes <= target.maxSharedBytes)
      return stages;
    if (!choice.getOrFewer() || stages == 1)
      return report(
          choice.getStep(),
          checkStages(stages, stageBytes, bytes - stages * stageBytes, target));
  }
}

/// Whether the op is on the copies' side of that ring.
static bool fills(Operation *op, Value ring) {
  auto copy = dyn_cast<CopyOp>(op);
  return fillsRing(op) &&
         (copy ? getRing(copy.getTo()).getResult() : op->getOperand(0)) == ring;
}

/// Returns the op that frees the previous step's slot, or null if the product
/// cannot stay in flight.
static Operation *keepInFlight(scf::ForOp loop, Location loc) {
  for (auto [next, carried] :
       llvm::zip(loop.getYieldedValues(), loop.getRegionIterArgs())) {
    auto wait = next.getDefiningOp<MmaWaitOp>();
    auto mma = wait ? wait.getAccumulator().getDefiningOp<MmaOp>() : nullptr;
    if (!mma || sumsInTensorMemory(mma.getChoiceAttr()) ||
        mma.getAccumulator() != carried || !getRing(mma.getA()) ||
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
    auto awaits = llvm::to_vector(loop.getOps<AwaitOp>());
    if (!choice || choice.getStages() == 1 || (prefetches && awaits.empty()))
      continue;
    if (awaits.empty())
      return emitError(choice.getStep())
             << "only copies to shared memory can run ahead, and this loop has "
                "none; apply transform.heddle.promote_operands to its "
                "contraction";
    FailureOr<int64_t> stages = deepen(kernel, awaits, choice, target);
    if (failed(stages))
      return failure();
    if (*stages == 1)
      continue;
    Operation *release =
        awaits.size() == 1 ? keepInFlight(loop, choice.getStep()) : nullptr;
    for (AwaitOp await : awaits) {
      Operation *afterFreeing = (release ? release : await)->getNextNode();
      SetVector<Operation *> filling = getSlice(
          loop, [&](Operation *op) { return fills(op, await.getRing()); });
      if (!filling.empty())
        runAhead(
            loop,
            {filling, *stages - 1, [&](Operation *) { return afterFreeing; }},
            choice.getStep());
    }
  }
  return success();
}

} // namespace heddle::tile
