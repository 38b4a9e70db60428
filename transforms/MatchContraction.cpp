// transform.heddle.match_contraction

#include "transforms/Step.h"

using namespace mlir;

namespace heddle {

StepResult MatchContractionOp::apply(transform::TransformRewriter &,
                                     transform::TransformResults &results,
                                     transform::TransformState &state) {
  SetVector<Operation *> found;
  for (Operation *root : state.getPayloadOps(getRoot()))
    root->walk([&](Operation *op) {
      if (Contraction::matches(op))
        found.insert(op);
    });
  if (found.empty())
    return emitSilenceableError()
           << "found no contraction: no linalg op adds up products of its two "
              "inputs along one dimension; transform.heddle.flatten makes one "
              "of a convolution or an einsum";
  results.set(cast<OpResult>(getContractions()), found);
  return StepResult::success();
}

} // namespace heddle
