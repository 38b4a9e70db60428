// transform.heddle.match_reduction and match_chain

#include "gpu/analysis/Product.h"
#include "gpu/analysis/Reduction.h"
#include "transforms/FusionGroup.h"
#include "transforms/online/Chain.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle {

using linalg::LinalgOp;

/// The sum that `split_k` leaves of a contraction shares the kernel of its
/// epilogue.
static bool addsUpProducts(LinalgOp op) {
  auto sum = dyn_cast<linalg::ReduceOp>(*op);
  Operation *parts = sum ? sum.getInputs()[0].getDefiningOp() : nullptr;
  return parts && llvm::any_of(tile::collect<Operation *>(parts),
                               [&](Operation *product) {
                                 return product->getLoc() == sum.getLoc() &&
                                        Contraction::matches(product);
                               });
}

bool isUntiledReduction(Operation *any) {
  auto op = dyn_cast<LinalgOp>(any);
  return op && op.getNumReductionLoops() > 0 && getMainInput(op) &&
         !tile::getChoice<tile::RepeatChoiceAttr>(op) &&
         !Contraction::matches(op) && !Product::matches(op) &&
         !addsUpProducts(op) &&
         llvm::all_of(op.getIndexingMapsArray(),
                      [](AffineMap map) {
                        return map.isProjectedPermutation(
                            /*allowZeroInResults=*/true);
                      }) &&
         !llvm::errorToBool(checkCanTile(op)) &&
         !llvm::errorToBool(Reduction::analyze(op).takeError());
}

StepResult MatchReductionOp::apply(transform::TransformRewriter &,
                                   transform::TransformResults &results,
                                   transform::TransformState &state) {
  SetVector<Operation *> found;
  for (Operation *root : state.getPayloadOps(getRoot()))
    root->walk([&](Operation *op) {
      if (isUntiledReduction(op))
        found.insert(op);
    });
  results.set(cast<OpResult>(getReductions()), found);
  return StepResult::success();
}

/// The contraction that reads all that leaves the first's rows, or null.
static Operation *findSecond(const Contraction &first) {
  if (!first.op.hasPureTensorSemantics() ||
      llvm::is_contained(first.tileLoops, -1))
    return nullptr;
  FusionGroup group = FusionGroup::ofRows(first);
  auto users = llvm::filter_to_vector(group.results[0].first.getUsers(),
                                      std::not_fn(needsOnlySizes));
  if (group.results.size() != 1 || users.size() != 1 ||
      !Contraction::matches(users[0]))
    return nullptr;
  return llvm::is_contained(FusionGroup::ofRows(first, users).ops, users[0])
             ? users[0]
             : nullptr;
}

/// Whether the op is the second of a pair, within a few ops of the first.
static bool endsChain(Operation *op) {
  constexpr size_t kFarthest = 128;
  SetVector<Operation *> upstream;
  upstream.insert(op);
  for (size_t next = 0; next < std::min(upstream.size(), kFarthest); ++next) {
    Operation *earlier = upstream[next];
    if (auto first = llvm::expectedToOptional(Contraction::analyze(earlier));
        first && earlier != op) {
      if (findSecond(*first) == op)
        return true;
      continue;
    }
    for (Value operand : earlier->getOperands())
      if (Operation *producer = operand.getDefiningOp();
          producer && isa<TensorType>(operand.getType()) &&
          !isa<scf::ForallOp>(producer))
        upstream.insert(producer);
  }
  return false;
}

StepResult MatchChainOp::apply(transform::TransformRewriter &,
                               transform::TransformResults &results,
                               transform::TransformState &state) {
  SmallVector<Operation *> seconds;
  if (getOnline()) {
    for (Operation *first : state.getPayloadOps(getTarget())) {
      llvm::Expected<LinalgOp> sum =
          isa<LinalgOp>(first) && cast<LinalgOp>(first).getNumReductionLoops()
              ? online::findSum(first)
              : LinalgOp();
      if (!sum || !*sum)
        return refuseStep(*this, first,
                          sum ? refuse("this op leads to no sum by way of a "
                                       "reduction")
                              : sum.takeError());
      seconds.push_back(*sum);
    }
    results.set(cast<OpResult>(getSecond()), seconds);
    return StepResult::success();
  }
  auto check = [&](const Contraction &first) -> llvm::Error {
    if (llvm::Error reason = checkIsUntiled(first))
      return reason;
    if (!seconds.emplace_back(findSecond(first)))
      return refuse("no one contraction takes all that is made of this one's "
                    "rows as its first input");
    return endsChain(first.op)
               ? refuse("this contraction is already the second of a pair")
               : llvm::Error::success();
  };
  SmallVector<Contraction> firsts;
  StepResult result = getContractions(*this, getTarget(), state, check, firsts);
  if (result.succeeded())
    results.set(cast<OpResult>(getSecond()), seconds);
  return result;
}

} // namespace heddle
