// transform.heddle.persist

#include "transforms/Step.h"

using namespace mlir;

namespace heddle {

LogicalResult PersistOp::verify() { return verifySizes(*this, 1); }

StepResult PersistOp::apply(transform::TransformRewriter &rewriter,
                            transform::TransformResults &,
                            transform::TransformState &state) {
  SmallVector<int64_t> sizes;
  if (StepResult result = resolveSizes(*this, state, sizes);
      !result.succeeded())
    return result;
  auto choice = rewriter.getAttr<tile::PersistChoiceAttr>(sizes[0], getLoc());
  return recordChoice(
      *this, getTarget(), rewriter, state, choice.kName, choice,
      [](Operation *op, const Target *) { return checkIsGrid(op); });
}

} // namespace heddle
