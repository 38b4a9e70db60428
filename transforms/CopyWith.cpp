// transform.heddle.copy_with

#include "gpu/analysis/Limits.h"
#include "transforms/Step.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"

using namespace mlir;

namespace heddle {

static llvm::Error checkIsPromotedInput(Operation *op) {
  auto alloc = dyn_cast<bufferization::AllocTensorOp>(op);
  if (!alloc || !alloc.getCopy())
    return refuse("expected an allocation that "
                  "transform.heddle.promote_operands returns, but found {0}",
                  op->getName().getStringRef());
  for (OpOperand &use : alloc->getUses())
    if (!Contraction::matches(use.getOwner()) || use.getOperandNumber() > 1)
      return refuse("only a contraction's inputs are copied to shared memory; "
                    "its accumulator stays in registers");
  return llvm::Error::success();
}

LogicalResult CopyWithOp::verify() {
  if (failed(verifyEngine(*this, getEngine())))
    return failure();
  return tile::CopyChoiceAttr::verify(
      [&] { return emitOpError(); },
      tile::lookupEngine(getContext(), getEngine()), getEvictionAttr(),
      getLoc());
}

StepResult CopyWithOp::apply(transform::TransformRewriter &rewriter,
                             transform::TransformResults &,
                             transform::TransformState &state) {
  auto choice = rewriter.getAttr<tile::CopyChoiceAttr>(
      tile::lookupEngine(getContext(), getEngine()), getEvictionAttr(),
      getLoc());
  return recordChoice(*this, rewriter, state, choice.kName, choice,
                      checkIsPromotedInput,
                      [&](Operation *, const Target &target) {
                        return checkEngine(choice.getEngine(), target);
                      });
}

} // namespace heddle
