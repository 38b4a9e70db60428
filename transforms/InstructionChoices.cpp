// The hardware steps that take a contraction: transform.heddle.map_to_fma and
// map_to_mma.

#include "gpu/analysis/Limits.h"
#include "transforms/Step.h"

using namespace mlir;
using transform::TransformResults, transform::TransformRewriter,
    transform::TransformState;

namespace heddle {

static llvm::Expected<tile::MmaShape> getStepShape(Operation *op,
                                                   tile::MmaChoiceAttr choice) {
  llvm::Expected<Contraction> contraction = Contraction::analyze(op);
  if (!contraction)
    return contraction.takeError();
  return contraction->getStepShape(choice);
}

template <typename Op>
static StepResult record(Op step, TransformRewriter &rewriter,
                         TransformState &state, Attribute instruction) {
  SmallVector<int64_t> sizes;
  if (StepResult result = resolveSizes(step, state, sizes); !result.succeeded())
    return result;
  auto choice = rewriter.getAttr<tile::MmaChoiceAttr>(
      instruction, sizes[0], sizes[1], /*depth=*/0, step.getLoc());
  auto checkOp = [&](Operation *op) {
    return getStepShape(op, choice).takeError();
  };
  auto checkTarget = [&](Operation *op, const Target &target) {
    return planAccumulator(choice, llvm::cantFail(getStepShape(op, choice)),
                           target)
        .takeError();
  };
  StepResult result = recordChoice(step, rewriter, state, choice.kName, choice,
                                   checkOp, checkTarget);
  if (result.succeeded())
    for (Operation *op : state.getPayloadOps(step.getTarget()))
      op->setAttr(choice.kName, rewriter.getAttr<tile::MmaChoiceAttr>(
                                    instruction, sizes[0], sizes[1],
                                    llvm::cantFail(getStepShape(op, choice)).k,
                                    step.getLoc()));
  return result;
}

LogicalResult MapToFmaOp::verify() { return verifySizes(*this, 2); }

StepResult MapToFmaOp::apply(TransformRewriter &rewriter, TransformResults &,
                             TransformState &state) {
  return record(*this, rewriter, state, rewriter.getAttr<tile::FmaAttr>());
}

LogicalResult MapToMmaOp::verify() {
  if (!tile::lookupInstruction(getContext(), getInstruction()))
    return emitOpError()
           << "knows no instruction '" << getInstruction()
           << "'; use wgmma, tcgen05, mma_sync, mfma, mfma32 or wmma";
  return verifySizes(*this, 2);
}

StepResult MapToMmaOp::apply(TransformRewriter &rewriter, TransformResults &,
                             TransformState &state) {
  return record(*this, rewriter, state,
                tile::lookupInstruction(getContext(), getInstruction()));
}

} // namespace heddle
