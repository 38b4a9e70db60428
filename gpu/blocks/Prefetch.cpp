// Copies through registers run one step ahead, so that a product hides the time
// that the next step's loads take:
//
//     write (load 0)
//     for k:  next = load k + 1;  mma k;  write next
//
// Whatever is computed from the loads waits with the write. The last step loads
// its own tile again, from the cache, and so the loop needs no branch. LLVM
// would sink the loads into one.

#include "gpu/blocks/Loops.h"
#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::tile {

static void runAhead(scf::ForOp loop, Location loc) {
  SetVector<Operation *> filling = getSlice(loop, llvm::IsaPred<WriteOp>);
  SetVector<Operation *> loading = getSlice(loop, llvm::IsaPred<LoadOp>);
  Value k = loop.getInductionVar();
  ImplicitLocOpBuilder b(loc, loop);

  IRMapping first;
  first.map(k, loop.getLowerBound());
  ImplicitLocOpBuilder before =
      ifLess(b, loop.getLowerBound(), loop.getUpperBound());
  for (Operation *op : filling)
    before.clone(*op, first);

  b.setInsertionPointToStart(loop.getBody());
  Value after = arith::AddIOp::create(b, k, loop.getStep());
  Value isStep = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, after,
                                       loop.getUpperBound());
  IRMapping next;
  next.map(k, arith::SelectOp::create(b, isStep, after, k));
  OpBuilder end(loop.getBody()->getTerminator());
  for (Operation *op : filling)
    (loading.contains(op) ? b : end).clone(*op, next);
  eraseSlice(filling);
}

LogicalResult prefetch(KernelOp kernel, const Target &target) {
  for (scf::ForOp loop : collect<scf::ForOp>(kernel)) {
    auto choice = takeChoice<PipelineChoiceAttr>(loop);
    if (!choice)
      continue;
    // On a target with no other engine, the step itself has said so.
    if (choice.getStages() > 2 && target.vendor == Vendor::NVIDIA &&
        collect<RingOp>(kernel).empty())
      emitWarning(choice.getStep())
          << choice.getStages() << " stages give the same kernel as 2, since "
          << "these copies go through registers, which hold one step; choose "
             "another engine with transform.heddle.copy_with";
    runAhead(loop, choice.getStep());
  }
  return success();
}

} // namespace heddle::tile
