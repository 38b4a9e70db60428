#include "transforms/online/Chain.h"

#include "gpu/analysis/Moves.h"
#include "transforms/FusionGroup.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace heddle::online {

using linalg::LinalgOp;

/// The most ops that a search visits.
static constexpr size_t kFarthest = 96;

SmallVector<LinalgOp> findCandidates(Operation *first) {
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

/// The ops that lead to the first input, back to the nearest contractions.
static SetVector<Operation *> findEarlier(Operation *second) {
  SetVector<Operation *> reached;
  auto reach = [&](Value operand) {
    Operation *op = operand.getDefiningOp();
    if (op && op->getBlock() == second->getBlock())
      reached.insert(op);
  };
  reach(second->getOperand(0));
  for (size_t next = 0; next < std::min(reached.size(), 2 * kFarthest); ++next)
    if (!Contraction::matches(reached[next]) && !needsOnlySizes(reached[next]))
      llvm::for_each(reached[next]->getOperands(), reach);
  return reached;
}

bool hasPower(Operation *first, Operation *second) {
  return llvm::any_of(findEarlier(second), [&](Operation *op) {
    return first->isBeforeInBlock(op) &&
           (isa<linalg::SoftmaxOp>(op) ||
            !tile::collect<math::ExpOp>(op).empty() ||
            !tile::collect<math::Exp2Op>(op).empty());
  });
}

/// No contraction may be in two chains, or the first step to take one would
/// spoil the other. Of two that feed one sum the later has it, and of two
/// chains in a row the earlier has the op that they share.
static llvm::Error checkRivals(Operation *first, LinalgOp sum) {
  auto leadsTo = [](Operation *rival, Operation *wanted) {
    return Contraction::matches(rival) &&
           llvm::expectedToOptional(findSum(rival)).value_or(LinalgOp()) ==
               wanted;
  };
  if (llvm::any_of(findEarlier(sum), [&](Operation *rival) {
        return first->isBeforeInBlock(rival) && leadsTo(rival, sum);
      }))
    return refuse("a later contraction joins that loop instead");
  if (llvm::any_of(findEarlier(first),
                   [&](Operation *rival) { return leadsTo(rival, first); }))
    return refuse("the first already ends another chain");
  return llvm::Error::success();
}

static std::string describeLine(Location location) {
  auto place = location->findInstanceOf<FileLineColLoc>();
  return place ? " (line " + std::to_string(place.getLine()) + ")" : "";
}

llvm::Expected<LinalgOp> findSum(Operation *first) {
  std::string reason;
  for (LinalgOp sum : findCandidates(first)) {
    llvm::Error refusal = Plan::checkSum(sum);
    if (!refusal) {
      Plan plan(sum, first);
      refusal = plan.analyze();
      if (refusal)
        refusal = refuse("{0}{1}", llvm::toString(std::move(refusal)),
                         describeLine(plan.formulas.b.getLoc()));
      else if (plan.isProduct && plan.kept)
        refusal = refuse("a {0} between them is returned or used elsewhere, "
                         "so all of it must be stored{1}",
                         plan.kept->getName().getStringRef(),
                         describeLine(plan.kept->getLoc()));
      else if (plan.isProduct)
        refusal = checkRivals(first, sum);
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
