#include "gpu/analysis/Moves.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle {

bool isReshape(Operation *op) {
  return isa_and_present<tensor::ExpandShapeOp, tensor::CollapseShapeOp,
                         tensor::CastOp>(op);
}

static bool forwardsFirstInput(linalg::LinalgOp op) {
  return op && op.hasPureTensorSemantics() && op.getNumReductionLoops() == 0 &&
         op->getNumResults() == 1 && op.getNumDpsInputs() == 1 &&
         llvm::hasSingleElement(*op.getBlock()) &&
         op.getBlock()->back().getOperand(0) == op.getBlock()->getArgument(0) &&
         !op.isScalar(&op->getOpOperand(0));
}

bool isTranspose(Operation *op) {
  auto linalgOp = dyn_cast_if_present<linalg::LinalgOp>(op);
  return forwardsFirstInput(linalgOp) &&
         llvm::all_of(linalgOp.getIndexingMapsArray(),
                      std::mem_fn(&AffineMap::isPermutation));
}

bool onlyMoves(Operation *op) {
  return isReshape(op) || isa_and_present<tensor::ExtractSliceOp>(op) ||
         forwardsFirstInput(dyn_cast_if_present<linalg::LinalgOp>(op));
}

} // namespace heddle
