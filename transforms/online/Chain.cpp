#include "transforms/online/Chain.h"

#include "gpu/analysis/Moves.h"
#include "transforms/FusionGroup.h"

using namespace mlir;

namespace heddle::online {

using linalg::LinalgOp;

SmallVector<LinalgOp> findCandidates(Operation *first) {
  constexpr size_t kFarthest = 96;
  bool isProduct = Contraction::matches(first);
  // Each op, and whether a reduction lies on the way to it.
  SetVector<std::pair<Operation *, int>> reached;
  reached.insert({first, !isProduct});
  SetVector<LinalgOp> sums;
  for (size_t next = 0; next < std::min(reached.size(), kFarthest); ++next) {
    auto [op, isReduced] = reached[next];
    for (OpOperand &use : op->getUses()) {
      Operation *user = use.getOwner();
      auto linalgOp = dyn_cast<LinalgOp>(user);
      if (user->getBlock() != first->getBlock() || needsOnlySizes(user) ||
          !isa<TensorType>(use.get().getType()))
        continue;
      bool multiplies = Contraction::matches(user),
           reduces = isa<linalg::SoftmaxOp>(user) ||
                     (linalgOp && linalgOp.getNumReductionLoops() > 0);
      if (isReduced && linalgOp && reduces && multiplies == isProduct &&
          (!multiplies || use.getOperandNumber() == 0))
        sums.insert(linalgOp);
      if (!multiplies && user->getNumRegions() == (linalgOp ? 1 : 0))
        reached.insert({user, isReduced || reduces});
    }
  }
  return sums.takeVector();
}

llvm::Expected<LinalgOp> findSum(Operation *first) {
  std::string reason;
  for (LinalgOp sum : findCandidates(first)) {
    llvm::Error refusal = Plan::checkSum(sum);
    if (!refusal) {
      Plan plan(sum, first);
      refusal = plan.analyze();
      if (!refusal && plan.isProduct && plan.kept)
        refusal = refuse("another op needs all that a {0} between them gives",
                         plan.kept->getName().getStringRef());
    }
    if (!refusal)
      return sum;
    std::string text = llvm::toString(std::move(refusal));
    reason = reason.empty() ? text : reason;
  }
  if (reason.empty())
    return LinalgOp();
  return refuse("{0}", reason);
}

StepResult planChain(Operation *step, const transform::TransformState &state,
                     std::unique_ptr<Plan> &plan) {
  std::array<SmallVector<Contraction>, 2> ops;
  for (auto [handle, held] : llvm::zip(step->getOperands(), ops))
    if (StepResult result =
            getContractions(step, handle, state, checkIsUntiled, held);
        !result.succeeded())
      return result;
  if (ops[0].empty() && ops[1].empty())
    return StepResult::success();
  if (ops[0].size() != 1 || ops[1].size() != 1)
    return emitSilenceableFailure(step)
           << "expected one contraction in each handle, but they hold "
           << ops[0].size() << " and " << ops[1].size()
           << "; take them in turn with transform.foreach";
  LinalgOp first = ops[0][0].op, second = ops[1][0].op;
  if (first->getBlock() != second->getBlock() ||
      !first->isBeforeInBlock(second))
    return refuseStep(step, first,
                      refuse("the first contraction must come before the "
                             "second"));
  if (llvm::Error reason = Plan::checkSum(second))
    return refuseStep(step, second, std::move(reason));
  plan = std::make_unique<Plan>(second, first.getOperation());
  return plan->analyzeFor(step);
}

} // namespace heddle::online
