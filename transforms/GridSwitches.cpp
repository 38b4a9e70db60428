// The steps that take no more than a grid: transform.heddle.alternate_tiles,
// fetch_ahead, overlap_launches and stream_k.

#include "gpu/scheduled/Limits.h"
#include "transforms/Step.h"

using namespace mlir;
using transform::TransformResults, transform::TransformRewriter,
    transform::TransformState;

namespace heddle {

template <typename Choice>
static StepResult record(Operation *step, TransformRewriter &rewriter,
                         TransformState &state,
                         llvm::Error (*check)(const Target &) = nullptr) {
  return recordChoice(step, step->getOperands(), rewriter, state, Choice::kName,
                      rewriter.getAttr<Choice>(step->getLoc()),
                      [&](Operation *op, const Target *target) {
                        if (llvm::Error reason = checkIsGrid(op);
                            reason || !target || !check)
                          return reason;
                        return check(*target);
                      });
}

StepResult AlternateTilesOp::apply(TransformRewriter &rewriter,
                                   TransformResults &, TransformState &state) {
  return record<tile::AlternateChoiceAttr>(*this, rewriter, state);
}

StepResult FetchAheadOp::apply(TransformRewriter &rewriter, TransformResults &,
                               TransformState &state) {
  return record<tile::FetchChoiceAttr>(*this, rewriter, state);
}

StepResult OverlapLaunchesOp::apply(TransformRewriter &rewriter,
                                    TransformResults &, TransformState &state) {
  return record<tile::OverlapChoiceAttr>(*this, rewriter, state, checkOverlap);
}

StepResult StreamKOp::apply(TransformRewriter &rewriter, TransformResults &,
                            TransformState &state) {
  return record<tile::StreamChoiceAttr>(*this, rewriter, state);
}

} // namespace heddle
