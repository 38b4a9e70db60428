// transform.heddle.map_to_fma

#include "transforms/Step.h"

using namespace mlir;

namespace heddle {

LogicalResult MapToFmaOp::verify() { return verifySizes(*this, 2); }

StepResult MapToFmaOp::apply(transform::TransformRewriter &rewriter,
                             transform::TransformResults &,
                             transform::TransformState &state) {
  SmallVector<int64_t> sizes;
  if (StepResult result = resolveSizes(*this, state, sizes);
      !result.succeeded())
    return result;
  auto choice = rewriter.getAttr<tile::MmaChoiceAttr>(
      rewriter.getAttr<tile::FmaAttr>(), sizes[0], sizes[1], getLoc());
  return recordChoice(*this, getTarget(), rewriter, state, choice.kName, choice,
                      [&](Operation *op, const Target *target) {
                        return checkMapping(op, target, choice);
                      });
}

} // namespace heddle
