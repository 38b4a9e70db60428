// transform.heddle.specialize_warps

#include "transforms/Step.h"

using namespace mlir;

namespace heddle {

StepResult SpecializeWarpsOp::apply(transform::TransformRewriter &rewriter,
                                    transform::TransformResults &,
                                    transform::TransformState &state) {
  auto choice = rewriter.getAttr<tile::SpecializeChoiceAttr>(getLoc());
  return recordChoice(
      *this, getTarget(), rewriter, state, choice.kName, choice,
      [](Operation *op, const Target *) { return checkIsKLoop(op); });
}

} // namespace heddle
