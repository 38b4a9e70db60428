// transform.heddle.count_tiles

#include "transforms/Step.h"
#include "transforms/Workload.h"

using namespace mlir;

namespace heddle {

LogicalResult CountTilesOp::verify() { return verifySizes(*this, 2); }

StepResult CountTilesOp::apply(transform::TransformRewriter &rewriter,
                               transform::TransformResults &results,
                               transform::TransformState &state) {
  SmallVector<int64_t> sizes;
  SmallVector<Contraction> contractions;
  if (StepResult result =
          resolveOperands(*this, state, acceptAny, sizes, contractions);
      !result.succeeded())
    return result;

  SmallVector<Attribute> counts;
  for (const Contraction &contraction : contractions)
    counts.push_back(rewriter.getI64IntegerAttr(
        Workload::of(contraction).countTiles({sizes[0], sizes[1]})));
  results.setParams(cast<OpResult>(getCount()), counts);
  return StepResult::success();
}

} // namespace heddle
