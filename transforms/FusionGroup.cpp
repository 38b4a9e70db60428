#include "transforms/FusionGroup.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle {

using TileLoops = std::array<int, 2>;

bool isReshape(Operation *op) {
  return isa_and_present<tensor::ExpandShapeOp, tensor::CollapseShapeOp,
                         tensor::CastOp>(op);
}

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

/// Whether a kernel of the user's can compute its operand as it reads.
static bool computesOperands(Operation *user) {
  if (isReshape(user))
    return llvm::all_of(user->getUsers(), computesOperands);
  return needsOnlySizes(user) ||
         (isa<linalg::LinalgOp>(user) && !Contraction::matches(user));
}

size_t countFusible(ArrayRef<Operation *> ops) {
  llvm::SmallPtrSet<Operation *, 8> pendingUsers;
  size_t count = 0;
  for (auto [position, op] : llvm::enumerate(ops)) {
    // A wider result is more to store, and to read again.
    auto getBytes = [](Operation *op) {
      return tile::getElementBytes(op->getResultTypes()[0]);
    };
    bool isLeftToUsers = count > 0 && getBytes(op) > getBytes(ops[count - 1]) &&
                         llvm::all_of(op->getUsers(), computesOperands);
    pendingUsers.erase(op);
    if (pendingUsers.empty() && !isLeftToUsers)
      count = position + 1;
    for (Operation *user : op->getUsers())
      if (!needsOnlySizes(user))
        pendingUsers.insert(user);
  }
  return count;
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
  llvm::MapVector<Operation *, TileLoops> consumers =
      findConsumers(contraction);
  auto reached = llvm::to_vector(llvm::make_first_range(consumers));
  reached.truncate(countFusible(reached));
  FusionGroup group;
  group.tileLoops = consumers[reached.back()];

  // Other producers may be another contraction's epilogue. The builder computes
  // in the kernel whichever of them no kernel stores. The contraction's inputs
  // span K, and so have no tile here.
  SetVector<Operation *> ops(llvm::from_range, reached);
  for (Operation *op : reached) {
    for (Value operand :
         op->getOperands().drop_front(op == contraction.op ? 2 : 0)) {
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
