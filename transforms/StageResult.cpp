// transform.heddle.stage_result

#include "gpu/scheduled/Limits.h"
#include "transforms/Step.h"

using namespace mlir;

namespace heddle {

LogicalResult StageResultOp::verify() {
  return verifyEngine(*this, getEngine());
}

StepResult StageResultOp::apply(transform::TransformRewriter &rewriter,
                                transform::TransformResults &,
                                transform::TransformState &state) {
  auto choice = rewriter.getAttr<tile::StageChoiceAttr>(
      tile::lookupEngine(getContext(), getEngine()), getLoc());
  return recordChoice(*this, getTarget(), rewriter, state, choice.kName, choice,
                      [&](Operation *op, const Target *target) {
                        if (llvm::Error reason = checkIsGrid(op);
                            reason || !target)
                          return reason;
                        return checkResultEngine(choice.getEngine(), *target);
                      });
}

} // namespace heddle
