#include "gpu/builder/Reuse.h"

#include "gpu/analysis/Moves.h"
#include "gpu/builder/Packing.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using linalg::LinalgOp;

namespace heddle {

/// The ops that start a kernel of their own, and need a value in it.
using Readers = SmallPtrSet<Operation *, 4>;

/// This many scalar ops take about as long as reading an element does.
static constexpr double kOpsPerRead = 16;

/// A chain this long ends at its next stored value, or is cut at the second.
static constexpr int kLongChain = 64, kLongestChain = 256;

static bool isElementwise(Operation *op) {
  auto linalgOp = dyn_cast_if_present<LinalgOp>(op);
  return linalgOp && linalgOp.getNumReductionLoops() == 0;
}

/// The ops of the function's own block that read the elements of `op`'s
/// results, wherever those are moved first.
static void findConsumers(Operation *op, SetVector<Operation *> &consumers) {
  for (OpOperand &use : op->getUses()) {
    Operation *user = use.getOwner();
    auto linalgOp = dyn_cast<LinalgOp>(user);
    if (isa<tensor::DimOp>(user) ||
        (isElementwise(user) && !linalgOp.payloadUsesValueFromOperand(&use)))
      continue;
    user = op->getBlock()->findAncestorOpInBlock(*user);
    if (onlyMoves(user))
      findConsumers(user, consumers);
    else
      consumers.insert(user);
  }
}

/// What computing one element costs, in reads. A broadcast operand comes from
/// the cache.
static double estimateCost(Value value, const DenseSet<Value> &stored) {
  SetVector<Value> needed;
  needed.insert(value);
  double cost = 0;
  for (size_t next = 0; next < needed.size(); ++next) {
    Operation *op = needed[next].getDefiningOp();
    if (isElementwise(op) && !stored.contains(needed[next])) {
      auto linalgOp = cast<LinalgOp>(op);
      cost +=
          double(linalgOp.getBlock()->getOperations().size() - 1) / kOpsPerRead;
      for (OpOperand *operand : linalgOp.getOpOperandsMatchingBBargs())
        if (linalgOp.payloadUsesValueFromOperand(operand) &&
            linalgOp.getMatchingIndexingMap(operand).isPermutation())
          needed.insert(operand->get());
    } else if (onlyMoves(op)) {
      needed.insert(op->getOperand(0));
    } else {
      ++cost;
    }
  }
  return cost;
}

DenseSet<Value> findValuesWorthStoring(func::FuncOp function) {
  // A value is a fork if no single consumer leads to all of its readers.
  DenseMap<Operation *, Readers> readers;
  SmallVector<Operation *> forks;
  for (Operation &op : llvm::reverse(function.front())) {
    if (!isElementwise(&op) || onlyMoves(&op))
      continue;
    SetVector<Operation *> consumers;
    findConsumers(&op, consumers);
    Readers all;
    size_t most = 1;
    for (Operation *consumer : consumers) {
      Readers some = isElementwise(consumer) ? readers.lookup(consumer)
                                             : Readers{consumer};
      all.insert_range(some);
      most = std::max<size_t>(most, some.size());
    }
    if (all.size() > most && op.getNumResults() == 1 &&
        !getPackedBytes(op.getResult(0)))
      forks.push_back(&op);
    readers[&op] = std::move(all);
  }

  // Storing pays the cost once, then a write, and a read for each reader.
  DenseSet<Value> stored;
  for (Operation *fork : llvm::reverse(forks)) {
    double count = readers[fork].size();
    double cost = estimateCost(fork->getResult(0), stored);
    if (cost + 1 + count < cost * count)
      stored.insert(fork->getResult(0));
  }

  // A result is written anyway, so one read can replace several.
  for (Value result : function.front().getTerminator()->getOperands()) {
    while (isReshape(result.getDefiningOp()))
      result = result.getDefiningOp()->getOperand(0);
    Operation *op = result.getDefiningOp();
    if (isElementwise(op) && !onlyMoves(op) && op->getNumResults() == 1 &&
        !getPackedBytes(result) && estimateCost(result, stored) >= 2)
      stored.insert(result);
  }
  return stored;
}

SmallVector<Value> findMilestones(func::FuncOp function,
                                  DenseSet<Value> &stored) {
  SmallVector<Value> milestones;
  DenseMap<Operation *, int> lengths;
  for (Operation &op : function.front()) {
    int length = 0;
    op.walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        length = std::max(length, lengths.lookup(operand.getDefiningOp()) + 1);
    });
    if (length >= kLongestChain &&
        isa<LinalgOp, tensor::PadOp, tensor::ConcatOp>(op))
      stored.insert_range(op.getResults());
    lengths[&op] = length;
    for (Value result : op.getResults())
      if (length >= kLongChain && !result.use_empty() &&
          (isa<scf::ForallOp>(op) || stored.contains(result))) {
        milestones.push_back(result);
        lengths[&op] = 0;
      }
  }
  return milestones;
}

} // namespace heddle
