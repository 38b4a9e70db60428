#include "transforms/Unfused.h"

#include "transforms/online/Chain.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle {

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
        !online::hasPower(&first, sums[0]))
      continue;
    llvm::Error reason = online::findSum(&first).takeError();
    chains.push_back(
        {first.getLoc(), sums[0].getLoc(),
         reason ? llvm::toString(std::move(reason))
                : "the schedule does not apply fuse_into to them; a default "
                  "does for one product of scores, in f16 or bf16, with "
                  "static heads of 2 to 256"});
  }
  return chains;
}

} // namespace heddle
