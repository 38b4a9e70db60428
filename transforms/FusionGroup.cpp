#include "transforms/FusionGroup.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle {

bool needsOnlySizes(Operation *user) {
  return isa<tensor::DimOp>(user) ||
         (isReshape(user) && llvm::all_of(user->getUsers(), needsOnlySizes));
}

bool isElementwise(Operation *op) {
  auto linalgOp = dyn_cast_if_present<linalg::LinalgOp>(op);
  return linalgOp && linalgOp.hasPureTensorSemantics() &&
         op->getNumResults() == 1 && linalgOp.getNumReductionLoops() == 0 &&
         linalgOp.getIndexingMapsArray().back().isPermutation() &&
         llvm::all_of(linalgOp.getIndexingMapsArray(), [](AffineMap map) {
           return map.isProjectedPermutation(/*allowZeroInResults=*/true);
         });
}

bool isPointwise(Operation *any) {
  auto op = dyn_cast_if_present<linalg::LinalgOp>(any);
  return op && op.hasPureTensorSemantics() && op->getNumResults() == 1 &&
         op.getNumReductionLoops() == 0 &&
         op.getIndexingMapsArray().back().isPermutation();
}

void sortInBlock(MutableArrayRef<Operation *> ops) {
  llvm::sort(ops, [](Operation *lhs, Operation *rhs) {
    return lhs->isBeforeInBlock(rhs);
  });
}

bool computesOperands(Operation *user) {
  if (isReshape(user))
    return llvm::all_of(user->getUsers(), computesOperands);
  return needsOnlySizes(user) ||
         (isa<linalg::LinalgOp>(user) && !Contraction::matches(user));
}

SmallVector<Operation *> findFusible(Operation *first,
                                     function_ref<bool(Operation *)> joins) {
  auto getBytes = [](Operation *op) {
    return tile::getElementBytes(op->getResultTypes()[0]);
  };
  SmallVector<Operation *> ops;
  // The second are users whose bodies read the tensor, at any element.
  SmallPtrSet<Operation *, 8> pending, gathers;
  size_t count = 0;
  Operation *op = first;
  do {
    // A wider result is more to store, and to read again.
    bool isLeftToUsers = count > 0 && getBytes(op) > getBytes(ops[count - 1]) &&
                         llvm::all_of(op->getUsers(), computesOperands);
    ops.push_back(op);
    pending.erase(op);
    if (pending.empty() && !isLeftToUsers)
      count = ops.size();
    for (Operation *user : op->getUsers()) {
      if (needsOnlySizes(user))
        continue;
      Operation *top = first->getBlock()->findAncestorOpInBlock(*user);
      pending.insert(top);
      if (top != user)
        gathers.insert(top);
    }
    if (pending.empty())
      break;
    op = *llvm::min_element(pending, std::mem_fn(&Operation::isBeforeInBlock));
  } while (!gathers.contains(op) && joins(op));
  ops.truncate(count);
  return ops;
}

/// Whether the op reads no tensor that another computes, as a fill or the
/// broadcast of an argument does. Any number of kernels can repeat it.
static bool isFirstToCompute(Operation *op) {
  return llvm::none_of(
      cast<linalg::LinalgOp>(op).getDpsInputs(), [](Value input) {
        return isa<TensorType>(input.getType()) && input.getDefiningOp() &&
               !matchPattern(input, m_Constant());
      });
}

FusionGroup FusionGroup::around(const Contraction &contraction) {
  DenseMap<Operation *, Cuts> consumers;
  consumers[contraction.op] =
      getResultCuts(contraction.op, cutParallelLoops(contraction.op));
  // It must read each element exactly once.
  auto worksOnTiles = [&](Operation *op) {
    if (!isElementwise(op))
      return false;
    SmallVector<std::optional<Cuts>> routes;
    for (OpOperand &use : op->getOpOperands())
      if (auto from = consumers.find(use.get().getDefiningOp());
          from != consumers.end())
        routes.push_back(cast<linalg::LinalgOp>(op)
                                 .getMatchingIndexingMap(&use)
                                 .isPermutation()
                             ? followForward(use, from->second)
                             : std::nullopt);
    if (routes.empty() || !routes[0] || !llvm::all_equal(routes))
      return false;
    consumers[op] = *routes[0];
    return true;
  };
  SmallVector<Operation *> reached = findFusible(contraction.op, worksOnTiles);
  FusionGroup group;
  group.results.emplace_back(reached.back()->getResult(0),
                             consumers[reached.back()]);

  // Other producers may be another contraction's epilogue. The builder computes
  // in the kernel whichever of them no kernel stores. The contraction's inputs
  // span K, and so have no tile here.
  SetVector<Operation *> ops(llvm::from_range, reached);
  for (Operation *op : reached) {
    for (Value operand : op->getOperands().drop_front(
             op == contraction.op ? contraction.op.getNumDpsInputs() : 0)) {
      Operation *producer = operand.getDefiningOp();
      if (isElementwise(producer) && producer->getBlock() == op->getBlock() &&
          isFirstToCompute(producer))
        ops.insert(producer);
    }
  }

  group.ops = ops.takeVector();
  sortInBlock(group.ops);
  return group;
}

void FusionGroup::merge(const FusionGroup &other) {
  llvm::append_range(ops, other.ops);
  sortInBlock(ops);
  ops.erase(llvm::unique(ops), ops.end());
}

bool areSiblings(const Contraction &first, const Contraction &second) {
  linalg::LinalgOp a = first.op, b = second.op;
  if (a == b || !a.hasPureTensorSemantics() || !first.getScales().empty() ||
      !llvm::equal(a->getOperandTypes(), b->getOperandTypes()) ||
      a.getIndexingMapsArray() != b.getIndexingMapsArray() ||
      (a->getOperand(0) != b->getOperand(0) &&
       a->getOperand(1) != b->getOperand(1)))
    return false;
  return FusionGroup::around(first).results ==
         FusionGroup::around(second).results;
}

SmallVector<Operation *> findSiblings(const Contraction &contraction) {
  // Upstream of the group's end, through values that only epilogues read.
  SetVector<Operation *> upstream;
  upstream.insert(FusionGroup::around(contraction).ops.back());
  SmallVector<Operation *> siblings;
  for (size_t next = 0; next < upstream.size(); ++next) {
    Operation *op = upstream[next];
    if (Contraction::matches(op) &&
        areSiblings(contraction, llvm::cantFail(Contraction::analyze(op))))
      siblings.push_back(op);
    if (!isElementwise(op))
      continue;
    for (Value operand : op->getOperands())
      if (Operation *producer = operand.getDefiningOp<linalg::LinalgOp>();
          producer && llvm::all_of(operand.getUsers(), [](Operation *user) {
            return isElementwise(user) || needsOnlySizes(user);
          }))
        upstream.insert(producer);
  }
  return siblings;
}

} // namespace heddle
