#include "transforms/Unfused.h"

#include "transforms/online/Chain.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle {

/// Whether an exponential lies between the two, which are near each other.
static bool hasPower(Operation *first, Operation *second) {
  SetVector<Operation *> reached;
  reached.insert(second->getOperand(0).getDefiningOp());
  for (size_t next = 0; next < reached.size(); ++next) {
    Operation *op = reached[next];
    if (!op || op->getBlock() != first->getBlock() ||
        !first->isBeforeInBlock(op) || Contraction::matches(op))
      continue;
    if (isa<linalg::SoftmaxOp>(op) || !tile::collect<math::ExpOp>(op).empty())
      return true;
    for (Value operand : op->getOperands())
      reached.insert(operand.getDefiningOp());
  }
  return false;
}

SmallVector<UnfusedChain> findUnfusedChains(func::FuncOp unscheduled,
                                            ModuleOp scheduled) {
  DenseSet<std::pair<Location, Location>> together;
  scheduled.walk([&](scf::ForallOp grid) {
    auto products = llvm::filter_to_vector(tile::collect<Operation *>(grid),
                                           Contraction::matches);
    for (Operation *first : products)
      for (Operation *second : products)
        together.insert({first->getLoc(), second->getLoc()});
  });
  SmallVector<UnfusedChain> chains;
  for (Operation &first : unscheduled.getOps()) {
    if (!Contraction::matches(&first))
      continue;
    SmallVector<linalg::LinalgOp> sums = online::findCandidates(&first);
    if (sums.empty() || together.contains({first.getLoc(), sums[0].getLoc()}) ||
        !hasPower(&first, sums[0]))
      continue;
    llvm::Error reason = online::findSum(&first).takeError();
    chains.push_back(
        {first.getLoc(), sums[0].getLoc(),
         reason ? llvm::toString(std::move(reason))
                : "the schedule does not apply fuse_into to them; a default "
                  "does for f16 and bf16, with static heads of up to 256"});
  }
  return chains;
}

} // namespace heddle
