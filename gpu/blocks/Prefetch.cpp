// Copies through registers run one step ahead, so that a product hides the time
// that the next step's loads take:
//
//     write (load 0)
//     for k:  next = load k + 1;  mma k;  write next
//
// Whatever is computed from the loads waits with the write. The last step loads
// its own tile again, from the cache, and so the loop needs no branch. LLVM
// would sink the loads into one.

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/Loops.h"
#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {

/// Whether the op reads an operand from the buffer, or what one is unpacked
/// from.
static bool readsOperand(Operation &op, AllocOp buffer) {
  auto load = dyn_cast<LoadOp>(op);
  return (load ? load.getPositions().has_value() : isa<MmaOp>(op)) &&
         llvm::is_contained(llvm::map_range(op.getOperands(), getBuffer),
                            buffer);
}

/// Whether the op stores such a thing, and needs nothing but global memory for
/// it.
static bool canRunAhead(Operation *op) {
  auto store = dyn_cast<StoreOp>(op);
  auto loop = cast<scf::ForOp>(op->getParentOp());
  if (!store || !store.getSlot() ||
      llvm::none_of(*loop.getBody(), [&](Operation &reader) {
        return readsOperand(reader, getBuffer(store.getPlace()));
      }))
    return false;
  return llvm::none_of(
      getSlice(loop, [&](Operation *other) { return other == op; }),
      [](Operation *needed) {
        auto load = dyn_cast<LoadOp>(needed);
        return load ? bool(load.getSlot()) : isa<MmaOp, scf::ForOp>(needed);
      });
}

static void loadAhead(scf::ForOp loop, Location loc) {
  SetVector<Operation *> filling = getSlice(loop, canRunAhead);
  SetVector<Operation *> loading = getSlice(loop, [&](Operation *op) {
    return isa<LoadOp>(op) && filling.contains(op);
  });
  Operation *start = &loop.getBody()->front(),
            *end = loop.getBody()->getTerminator();
  runAhead(loop,
           {filling, 1,
            [&](Operation *op) { return loading.contains(op) ? start : end; },
            /*isRepeatedAtEnd=*/true},
           loc);
}

LogicalResult prefetch(KernelOp kernel, const Target &target) {
  for (scf::ForOp loop : collect<scf::ForOp>(kernel)) {
    auto choice = takeChoice<PipelineChoiceAttr>(loop);
    if (!choice)
      continue;
    // On a target with no other engine, the step itself has said so.
    if (choice.getStages() > 2 && !choice.getOrFewer() &&
        (target.vendor == Vendor::NVIDIA ||
         !llvm::errorToBool(
             checkEngine(DirectAttr::get(kernel.getContext()), target))) &&
        collect<RingOp>(kernel).empty())
      emitWarning(choice.getStep())
          << choice.getStages() << " stages give the same kernel as 2, since "
          << "these copies go through registers, which hold one step; choose "
             "another engine with transform.heddle.copy_with";
    loadAhead(loop, choice.getStep());
  }
  return success();
}

} // namespace heddle::tile
