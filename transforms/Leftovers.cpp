#include "transforms/Leftovers.h"

#include "gpu/analysis/Product.h"
#include "transforms/Step.h"

using namespace mlir;

namespace heddle {

static bool isLeftover(Operation *op) {
  bool needsSchedule = isa<linalg::SoftmaxOp>(op) || Contraction::matches(op) ||
                       Product::matches(op) || isUntiledReduction(op);
  return needsSchedule && !isOpTriviallyDead(op) &&
         !llvm::errorToBool(checkCanTile(op));
}

bool hasLeftovers(ModuleOp payload) {
  return llvm::any_of(tile::collect<Operation *>(payload), isLeftover);
}

} // namespace heddle
