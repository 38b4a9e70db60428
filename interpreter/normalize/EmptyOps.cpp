// Folds away the linalg ops that have no elements to work on.

#include "interpreter/normalize/Rewriting.h"
#include "interpreter/normalize/Steps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace heddle::interpreter {

static bool isEmpty(linalg::LinalgOp op) {
  return llvm::any_of(op->getOpOperands(), [&](OpOperand &operand) {
    // A compound index into no elements is out of bounds, not empty.
    return llvm::is_contained(op.getShape(&operand), 0) &&
           op.getMatchingIndexingMap(&operand).isProjectedPermutation();
  });
}

bool foldEmptyOps(ModuleOp payload) {
  bool hasFolded = false;
  // A walk allows for erasing the op that it is at, and those before it.
  payload.walk([&](linalg::LinalgOp op) {
    if (!isEmpty(op))
      return;
    for (OpResult result : op->getResults())
      result.replaceAllUsesWith(op.getDpsInits()[result.getResultNumber()]);
    eraseWithProducers(op);
    hasFolded = true;
  });
  return hasFolded;
}

} // namespace heddle::interpreter
