// transform.heddle.swap_operands

#include "transforms/Step.h"

using namespace mlir;

namespace heddle {

static Operation *swapInputs(RewriterBase &rewriter, linalg::LinalgOp op) {
  SmallVector<Value> inputs = op.getDpsInputs();
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  std::swap(inputs[0], inputs[1]);
  std::swap(maps[0], maps[1]);
  rewriter.setInsertionPoint(op);
  auto swapped = linalg::GenericOp::create(
      rewriter, op.getLoc(), op->getResultTypes(), inputs, op.getDpsInits(),
      maps, op.getIteratorTypesArray(),
      [&](OpBuilder &b, Location, ValueRange x) {
        SmallVector<Value> elements(x);
        std::swap(elements[0], elements[1]);
        IRMapping mapping;
        mapping.map(op.getBlock()->getArguments(), elements);
        for (Operation &inner : *op.getBlock())
          b.clone(inner, mapping);
      });
  copyScaledChoice(op, swapped);
  rewriter.replaceAllUsesWith(op->getResults(), swapped.getResults());
  rewriter.eraseOp(op);
  return swapped;
}

StepResult SwapOperandsOp::apply(transform::TransformRewriter &rewriter,
                                 transform::TransformResults &results,
                                 transform::TransformState &state) {
  return replaceContractions(
      *this, results, state,
      [&](const Contraction &each) { return swapInputs(rewriter, each.op); });
}

} // namespace heddle
