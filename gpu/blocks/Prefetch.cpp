// Copies through registers run one step ahead, so that a product hides the time
// that the next step's loads take:
//
//     write (load 0)
//     for k:  next = load k + 1;  mma k;  write next
//
// Whatever is computed from the loads waits with the write. The last step loads
// its own tile again, from the cache, and so the loop needs no branch. LLVM
// would sink the loads into one.

#include "gpu/blocks/Passes.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::tile {

/// The loop's ops of a kind, after all in the loop that they depend on.
template <typename Op>
static SetVector<Operation *> getSlice(scf::ForOp loop) {
  BackwardSliceOptions options(
      [&](Operation *op) { return op->getParentOp() == loop; });
  options.inclusive = options.omitBlockArguments = true;
  options.omitUsesFromAbove = false;
  SetVector<Operation *> slice;
  for (Op op : loop.getOps<Op>())
    (void)getBackwardSlice(op.getOperation(), &slice, options);
  return slice;
}

static void runAhead(scf::ForOp loop, Location loc) {
  SetVector<Operation *> filling = getSlice<WriteOp>(loop);
  SetVector<Operation *> loading = getSlice<LoadOp>(loop);
  Value k = loop.getInductionVar();
  ImplicitLocOpBuilder b(loc, loop);
  auto isStep = [&](Value at) -> Value {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::slt, at,
                                 loop.getUpperBound());
  };

  IRMapping first;
  first.map(k, loop.getLowerBound());
  b.setInsertionPointToStart(
      scf::IfOp::create(b, isStep(loop.getLowerBound())).thenBlock());
  for (Operation *op : filling)
    b.clone(*op, first);

  b.setInsertionPointToStart(loop.getBody());
  Value after = arith::AddIOp::create(b, k, loop.getStep());
  IRMapping next;
  next.map(k, arith::SelectOp::create(b, isStep(after), after, k));
  OpBuilder end(loop.getBody()->getTerminator());
  for (Operation *op : filling)
    (loading.contains(op) ? b : end).clone(*op, next);

  for (Operation *op : llvm::reverse(filling))
    if (op->use_empty())
      op->erase();
}

LogicalResult prefetch(KernelOp kernel, const Target &) {
  for (scf::ForOp loop : collect<scf::ForOp>(kernel))
    if (auto choice = takeChoice<PipelineChoiceAttr>(loop))
      runAhead(loop, choice.getStep());
  return success();
}

} // namespace heddle::tile
