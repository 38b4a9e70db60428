// transform.heddle.cluster

#include "gpu/scheduled/Limits.h"
#include "transforms/Step.h"

using namespace mlir;

namespace heddle {

LogicalResult ClusterOp::verify() { return verifySizes(*this, 2); }

StepResult ClusterOp::apply(transform::TransformRewriter &rewriter,
                            transform::TransformResults &,
                            transform::TransformState &state) {
  SmallVector<int64_t> sizes;
  if (StepResult result = resolveSizes(*this, state, sizes);
      !result.succeeded())
    return result;
  auto choice =
      rewriter.getAttr<tile::ClusterChoiceAttr>(sizes[0], sizes[1], getLoc());
  return recordChoice(*this, getTarget(), rewriter, state, choice.kName, choice,
                      [&](Operation *op, const Target *target) {
                        if (llvm::Error reason = checkIsGrid(op);
                            reason || !target)
                          return reason;
                        return checkCluster(choice, *target);
                      });
}

} // namespace heddle
