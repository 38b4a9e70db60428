// transform.heddle.map_to_mma

#include "transforms/Step.h"

using namespace mlir;

namespace heddle {

LogicalResult MapToMmaOp::verify() {
  if (!tile::lookupInstruction(getContext(), getInstruction()))
    return emitOpError() << "knows no instruction '" << getInstruction()
                         << "'; use wgmma, mma_sync, mfma or wmma";
  return verifySizes(*this, 2);
}

StepResult MapToMmaOp::apply(transform::TransformRewriter &rewriter,
                             transform::TransformResults &,
                             transform::TransformState &state) {
  SmallVector<int64_t> sizes;
  if (StepResult result = resolveSizes(*this, state, sizes);
      !result.succeeded())
    return result;
  auto choice = rewriter.getAttr<tile::MmaChoiceAttr>(
      tile::lookupInstruction(getContext(), getInstruction()), sizes[0],
      sizes[1], getLoc());
  return recordChoice(*this, getTarget(), rewriter, state, choice.kName, choice,
                      [&](Operation *op, const Target *target) {
                        return checkMapping(op, target, choice);
                      });
}

} // namespace heddle
