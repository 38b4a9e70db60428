// The hardware steps that take a promoted operand: transform.heddle.copy_with
// and unpack_in_registers.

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

static llvm::Error checkSuitsRegisters(Operation *op) {
  if (llvm::Error reason = checkIsPromotedInput(op))
    return reason;
  if (llvm::any_of(op->getUses(),
                   [](OpOperand &use) { return use.getOperandNumber() != 0; }))
    return refuse("only a contraction's first input can stay in registers; "
                  "apply transform.heddle.swap_operands before tile_to_blocks");
  if (Type type = getElementTypeOrSelf(op->getResult(0)); !type.isFloat(16))
    return refuse("only f16 and bf16 can stay in registers, and this input is "
                  "{0}",
                  type);
  return llvm::Error::success();
}

StepResult UnpackInRegistersOp::apply(transform::TransformRewriter &rewriter,
                                      transform::TransformResults &,
                                      transform::TransformState &state) {
  auto choice = rewriter.getAttr<tile::UnpackChoiceAttr>(getLoc());
  return recordChoice(*this, rewriter, state, choice.kName, choice,
                      checkSuitsRegisters);
}

} // namespace heddle
