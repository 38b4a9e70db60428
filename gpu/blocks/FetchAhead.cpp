// The epilogue's loads move above the K loop, whose time then hides theirs.

#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {

/// With the index arithmetic that it needs.
static void hoist(Operation *op, Operation *above) {
  if (!op || op->getBlock() != above->getBlock() || op->isBeforeInBlock(above))
    return;
  for (Value operand : op->getOperands())
    hoist(operand.getDefiningOp(), above);
  op->moveBefore(above);
}

LogicalResult fetchAhead(KernelOp kernel, const Target &) {
  auto loops = kernel.getOps<scf::ForOp>();
  if (!takeChoice<FetchChoiceAttr>(kernel) || loops.empty())
    return success();
  for (LoadOp load : llvm::to_vector(kernel.getOps<LoadOp>()))
    hoist(load, *loops.begin());
  return success();
}

} // namespace heddle::tile
