#include "transforms/FusionGroup.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle {

using TileLoops = std::array<int, 2>;

static bool isElementwise(Operation *op) {
  auto linalgOp = dyn_cast_if_present<linalg::LinalgOp>(op);
  return linalgOp && linalgOp.hasPureTensorSemantics() &&
         op->getNumResults() == 1 && linalgOp.getNumReductionLoops() == 0 &&
         linalgOp.getIndexingMapsArray().back().isPermutation() &&
         llvm::all_of(linalgOp.getIndexingMapsArray(), [](AffineMap map) {
           return map.isProjectedPermutation(/*allowZeroInResults=*/true);
         });
}

/// The consumer's loops that run along the producer's, if it reads each element
/// of `use` exactly once.
static std::optional<TileLoops> followUse(OpOperand &use, TileLoops loops) {
  AffineMap written =
      use.get().getDefiningOp<linalg::LinalgOp>().getIndexingMapsArray().back();
  AffineMap read =
      cast<linalg::LinalgOp>(use.getOwner()).getMatchingIndexingMap(&use);
  if (!read.isPermutation())
    return std::nullopt;
  for (int &loop : loops)
    if (loop >= 0)
      loop = read.getDimPosition(*written.getResultPosition(
          getAffineDimExpr(loop, written.getContext())));
  return loops;
}

/// The contraction, and the elementwise ops downstream that could work on its
/// tiles, with their loops along a tile.
static llvm::MapVector<Operation *, TileLoops>
findConsumers(const Contraction &contraction) {
  llvm::MapVector<Operation *, TileLoops> reached;
  reached[contraction.op] = contraction.tileLoops;
  for (Operation *op = contraction.op->getNextNode(); op;
       op = op->getNextNode()) {
    if (!isElementwise(op))
      continue;
    SmallVector<std::optional<TileLoops>> routes;
    for (OpOperand &use : op->getOpOperands())
      if (auto *from = reached.find(use.get().getDefiningOp());
          from != reached.end())
        routes.push_back(followUse(use, from->second));
    if (!routes.empty() && routes[0] && llvm::all_equal(routes))
      reached[op] = *routes[0];
  }
  return reached;
}

static void sortInBlock(MutableArrayRef<Operation *> ops) {
  llvm::sort(ops, [](Operation *lhs, Operation *rhs) {
    return lhs->isBeforeInBlock(rhs);
  });
}

FusionGroup FusionGroup::around(const Contraction &contraction) {
  llvm::MapVector<Operation *, TileLoops> consumers =
      findConsumers(contraction);

  // The last op is the latest one through which every use of the others passes.
  SetVector<Operation *> ops;
  llvm::SmallPtrSet<Operation *, 8> pendingUsers;
  FusionGroup group;
  size_t count = 0;
  for (auto [op, loops] : consumers) {
    ops.insert(op);
    pendingUsers.erase(op);
    if (pendingUsers.empty()) {
      count = ops.size();
      group.tileLoops = loops;
    }
    for (Operation *user : op->getUsers())
      if (!isa<tensor::DimOp>(user))
        pendingUsers.insert(user);
  }
  while (ops.size() > count)
    ops.pop_back();

  // Elementwise producers are cheap enough to repeat if they have other users.
  // The contraction's inputs span K, and so have no tile here.
  for (size_t next = 0; next < ops.size(); ++next) {
    Operation *op = ops[next];
    for (Value operand :
         op->getOperands().drop_front(op == contraction.op ? 2 : 0)) {
      Operation *producer = operand.getDefiningOp();
      if (isElementwise(producer) && producer->getBlock() == op->getBlock())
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
  if (a == b || !a.hasPureTensorSemantics() ||
      !llvm::equal(a->getOperandTypes(), b->getOperandTypes()) ||
      a.getIndexingMapsArray() != b.getIndexingMapsArray() ||
      (a->getOperand(0) != b->getOperand(0) &&
       a->getOperand(1) != b->getOperand(1)))
    return false;
  FusionGroup ofFirst = FusionGroup::around(first);
  FusionGroup ofSecond = FusionGroup::around(second);
  return ofFirst.getLast() == ofSecond.getLast() &&
         ofFirst.tileLoops == ofSecond.tileLoops;
}

} // namespace heddle
