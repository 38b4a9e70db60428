// FusionGroup::ofRows
//
//     x -> max -> subtract -> exp -> sum -> log -> subtract -> pick one of each
//     row
//
// Forwards, the group takes each op whose rows need only the same rows of what
// it has. Backwards, it takes the reductions that those ops read too, and what
// is better stored on the way. Then it decides what leaves. Here that is the
// maxima and the logarithms: the pick computes its few elements anew from them,
// and no tensor as large as x is stored.

#include "gpu/analysis/Reduction.h"
#include "transforms/FusionGroup.h"
#include "transforms/Step.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"

#include <set>

using namespace mlir;

namespace heddle {

using linalg::LinalgOp;

/// Each concatenation builds all before it anew, for each of its pieces.
static constexpr size_t kMostOps = 96, kMostConcatenations = 2;
static constexpr int kDeepestProducer = 16;

namespace {

class RowGroup {
public:
  RowGroup(LinalgOp anchor, const Cuts &loops, ArrayRef<Operation *> products);

  FusionGroup finish();

private:
  bool suits(Operation *op, const Cuts &results) const;
  bool tryToJoin(Operation *op);
  void growForward();
  bool pull(OpOperand &use, int depth);
  bool isBetterStored(Operation *op) const;

  LinalgOp anchor;
  ArrayRef<Operation *> products;
  /// The elements in a row of the anchor's.
  uint64_t rowLength;
  /// For each member, the cuts of its results.
  llvm::MapVector<Operation *, Cuts> members;
  /// The members that the anchor leads to, and the other ops that it does.
  DenseSet<Operation *> derived, outside;
  DenseSet<Operation *> offered;
};

} // namespace

/// As an unsigned number, a dynamic size is large, and the product saturates.
static uint64_t countUncut(ArrayRef<int64_t> sizes, const Cuts &cuts) {
  uint64_t count = 1;
  for (auto [size, cut] : llvm::zip(sizes, cuts))
    if (cut == kWhole)
      count = llvm::SaturatingMultiply<uint64_t>(
          count, ShapedType::isDynamic(size) ? UINT64_MAX : size);
  return count;
}

/// What the op goes through for each row. A contraction's K does not count.
static uint64_t getRowLength(Operation *op, const Cuts &results) {
  auto linalgOp = dyn_cast<LinalgOp>(op);
  if (linalgOp && !Contraction::matches(op))
    return countUncut(linalgOp.getStaticLoopRanges(),
                      getLoopCuts(linalgOp, results));
  return countUncut(cast<ShapedType>(op->getResultTypes()[0]).getShape(),
                    results);
}

static bool reduces(Operation *op) {
  auto linalgOp = dyn_cast<LinalgOp>(op);
  return linalgOp && linalgOp.getNumReductionLoops() > 0;
}

static bool touchesBuffers(Operation *op) {
  return op
      ->walk([](Operation *inner) {
        return llvm::any_of(inner->getOperandTypes(),
                            llvm::IsaPred<BaseMemRefType>)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

RowGroup::RowGroup(LinalgOp anchor, const Cuts &loops,
                   ArrayRef<Operation *> products)
    : anchor(anchor), products(products) {
  rowLength =
      getRowLength(anchor, members[anchor] = getResultCuts(anchor, loops));
  derived.insert(anchor);
  growForward();
  for (Operation *op : llvm::to_vector(llvm::make_first_range(members)))
    for (OpOperand &use : op->getOpOperands())
      pull(use, kDeepestProducer);
}

bool RowGroup::suits(Operation *op, const Cuts &results) const {
  auto linalgOp = dyn_cast<LinalgOp>(op);
  if (op->use_empty() || op->getBlock() != anchor->getBlock() ||
      members.size() >= kMostOps ||
      (linalgOp && (llvm::errorToBool(checkCanTile(op)) ||
                    !linalgOp.hasPureTensorSemantics())))
    return false;
  if (auto product = llvm::expectedToOptional(Contraction::analyze(op))) {
    if (!llvm::is_contained(products, op) ||
        llvm::is_contained(product->tileLoops, -1))
      return false;
    // Its rows must be the first product's, and its columns whole.
    Contraction first = llvm::cantFail(Contraction::analyze(anchor));
    auto getCut = [](const Contraction &contraction, const Cuts &cuts,
                     int side) {
      return getLoopCuts(contraction.op, cuts)[contraction.tileLoops[side]];
    };
    return getCut(*product, results, tile::kColumns) == kWhole &&
           getCut(*product, results, tile::kRows) ==
               getCut(first, members.lookup(anchor), tile::kRows) &&
           derived.contains(op->getOperand(0).getDefiningOp()) &&
           !derived.contains(op->getOperand(1).getDefiningOp()) &&
           getRowLength(op, results) ==
               countUncut(linalgOp.getStaticLoopRanges()
                              [product->tileLoops[tile::kColumns]],
                          {kWhole});
  }
  if (reduces(op) && !isUntiledReduction(op))
    return false;
  // A sum of one term does not run along the product's columns.
  if (reduces(op) && Contraction::matches(anchor) &&
      getRowLength(op, results) ==
          countUncut(cast<ShapedType>(op->getResultTypes()[0]).getShape(),
                     results))
    return false;
  if (isa<tensor::ConcatOp>(op) &&
      size_t(llvm::count_if(llvm::make_first_range(members),
                            llvm::IsaPred<tensor::ConcatOp>)) >=
          kMostConcatenations)
    return false;
  return getRowLength(op, results) <= rowLength;
}

bool RowGroup::tryToJoin(Operation *op) {
  // A slice or a concatenation has its source computed anew at other columns,
  // and for a product that is another K loop.
  if (Contraction::matches(anchor) && !isa<LinalgOp>(op) && !isReshape(op))
    return false;
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  if (llvm::any_of(captured, [&](Value value) {
        return members.contains(value.getDefiningOp()) ||
               outside.contains(value.getDefiningOp());
      }))
    return false;
  SmallVector<std::optional<Cuts>> routes;
  for (OpOperand &use : op->getOpOperands()) {
    Operation *producer = use.get().getDefiningOp();
    if (outside.contains(producer))
      return false;
    if (members.contains(producer))
      routes.push_back(followForward(use, members[producer]));
  }
  if (routes.empty() || !routes[0] || !llvm::all_equal(routes) ||
      !suits(op, *routes[0]))
    return false;
  members[op] = *routes[0];
  derived.insert(op);
  // What follows a second product has its rows.
  rowLength = std::max(rowLength, getRowLength(op, *routes[0]));
  return true;
}

/// In the order of the block, so that no op joins which needs a member by way
/// of another kernel.
void RowGroup::growForward() {
  auto isBefore = [](Operation *lhs, Operation *rhs) {
    return lhs->isBeforeInBlock(rhs);
  };
  std::set<Operation *, decltype(isBefore)> pending;
  SmallPtrSet<Operation *, 8> candidates;
  for (Operation *op = anchor; op;) {
    for (Operation *user : op->getUsers()) {
      if (members.contains(op) && needsOnlySizes(user))
        continue;
      user = anchor->getBlock()->findAncestorOpInBlock(*user);
      pending.insert(user);
      if (members.contains(op) && !user->hasTrait<OpTrait::IsTerminator>())
        candidates.insert(user);
    }
    // What is outside may move below the grid, and must not pass another op on
    // buffers.
    op = candidates.empty() || touchesBuffers(*pending.begin())
             ? nullptr
             : pending.extract(pending.begin()).value();
    if (op && !(candidates.erase(op) && tryToJoin(op)))
      outside.insert(op);
  }
}

/// Whether it is returned, or takes more to compute again than to read.
bool RowGroup::isBetterStored(Operation *op) const {
  auto linalgOp = dyn_cast<LinalgOp>(op);
  auto isElsewhere = [&](Operation *user) {
    return !members.contains(user) && !offered.contains(user) &&
           !needsOnlySizes(user);
  };
  auto isWhole = [&](OpOperand *input) {
    return linalgOp.getMatchingIndexingMap(input).isPermutation();
  };
  return linalgOp && !onlyMoves(op) &&
         llvm::any_of(op->getUsers(), isElsewhere) &&
         (llvm::any_of(op->getUsers(), llvm::IsaPred<func::ReturnOp>) ||
          llvm::count_if(linalgOp.getDpsInputOperands(), isWhole) > 1);
}

/// Takes in the operand's producer, if it or one before it is worth that.
/// Returns whether it did.
bool RowGroup::pull(OpOperand &use, int depth) {
  Operation *op = use.get().getDefiningOp(), *user = use.getOwner();
  if (!op || depth == 0 || Contraction::matches(user) ||
      Contraction::matches(op) || !isa<TensorType>(use.get().getType()) ||
      !(isa<LinalgOp>(op) || isReshape(op)))
    return false;
  std::optional<Cuts> cuts = followBack(use, members[user]);
  if (members.contains(op))
    return !derived.contains(op) && members[op] == cuts;
  if (!cuts || countCuts(*cuts) != countCuts(members[user]) ||
      !offered.insert(op).second || !suits(op, *cuts))
    return false;
  members[op] = *cuts;
  bool isWorth = reduces(op) || isBetterStored(op);
  for (OpOperand &earlier : op->getOpOperands())
    isWorth |= pull(earlier, depth - 1);
  if (!isWorth)
    members.erase(op);
  return isWorth;
}

FusionGroup RowGroup::finish() {
  FusionGroup group;
  llvm::append_range(group.ops, llvm::make_first_range(members));
  sortInBlock(group.ops);
  // Those that stay where they are, for other kernels to compute again.
  DenseSet<Operation *> kept;
  for (Operation *op : llvm::reverse(group.ops)) {
    auto getReaders = [&](auto users) {
      SmallVector<Operation *> readers;
      for (Operation *user : users)
        if (Operation *top = op->getBlock()->findAncestorOpInBlock(*user);
            !needsOnlySizes(user) &&
            (!members.contains(top) || kept.contains(top)))
          readers.push_back(top);
      return readers;
    };
    SmallVector<Operation *> readers = getReaders(op->getUsers());
    bool isCheap = !reduces(op) && !Contraction::matches(anchor) &&
                   getRowLength(op, members[op]) > 1 &&
                   llvm::all_of(readers, [&](Operation *reader) {
                     return kept.contains(reader) || computesOperands(reader);
                   });
    bool comesInTime = llvm::all_of(readers, [&](Operation *reader) {
      return group.ops.back()->isBeforeInBlock(reader);
    });
    bool isStored = derived.contains(op)
                        ? !isCheap
                        : comesInTime && (reduces(op) || isBetterStored(op));
    if (!readers.empty() && !isStored)
      kept.insert(op);
    for (Value result : llvm::reverse(op->getResults()))
      if (isStored && !getReaders(result.getUsers()).empty())
        group.results.emplace_back(result, members[op]);
  }
  std::ranges::reverse(group.results);
  if (group.results.empty())
    group.results.emplace_back(anchor->getResult(0), members[anchor]);
  return group;
}

FusionGroup FusionGroup::ofRows(LinalgOp anchor, const Cuts &loops,
                                ArrayRef<Operation *> products) {
  return RowGroup(anchor, loops,
                  Contraction::matches(anchor) ? products
                                               : ArrayRef<Operation *>())
      .finish();
}

FusionGroup FusionGroup::ofRows(const Contraction &contraction,
                                ArrayRef<Operation *> products) {
  return ofRows(
      contraction.op,
      cutParallelLoops(contraction.op, contraction.tileLoops[tile::kColumns]),
      products);
}

} // namespace heddle
