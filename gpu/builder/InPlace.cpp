#include "gpu/builder/InPlace.h"

#include "gpu/analysis/Contraction.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace heddle {

/// The result that has an operand's elements in the same places, or null.
static Value getSuccessor(OpOperand &use) {
  auto op = dyn_cast<DestinationStyleOpInterface>(use.getOwner());
  if (!op || op->getNumResults() != 1)
    return {};
  auto linalgOp = dyn_cast<linalg::LinalgOp>(*op);
  // In a block, a row's value may reach threads that do not store it.
  auto isRowOp = [](linalg::LinalgOp inner) {
    return inner.getNumReductionLoops() > 0 && !Contraction::matches(inner);
  };
  if (auto inner = tile::collect<linalg::LinalgOp>(op);
      !linalgOp && inner.size() > 1 && llvm::any_of(inner, isRowOp))
    return {};
  bool isAligned = op.isDpsInit(&use) ||
                   (linalgOp && linalgOp.getMatchingIndexingMap(&use) ==
                                    linalgOp.getIndexingMapsArray().back());
  return isAligned ? op->getResult(0) : Value();
}

static bool readsElements(OpOperand &use) {
  auto op = dyn_cast<linalg::LinalgOp>(use.getOwner());
  return op ? op.payloadUsesValueFromOperand(&use) ||
                  op.getNumReductionLoops() > 0
            : !isa<tensor::DimOp>(use.getOwner());
}

bool Update::isInPlace() const {
  Value buffer = before.getDefiningOp<bufferization::ToTensorOp>().getBuffer();
  auto isReader = [&](OpOperand &use) {
    auto store =
        dyn_cast<bufferization::MaterializeInDestinationOp>(use.getOwner());
    return store ? store.getDest() != buffer : readsElements(use);
  };
  // An elementwise op is computed anew in each kernel that reads it, so `after`
  // itself must have no reader either, unless nothing reads `before`.
  for (Value value = before; value;) {
    auto readers = llvm::make_filter_range(value.getUses(), isReader);
    if (readers.empty())
      return value == before || value == after;
    if (!llvm::hasSingleElement(readers))
      return false;
    value = getSuccessor(*readers.begin());
  }
  return false;
}

/// The op's destination, and what is computed from its elements by other ops.
static SetVector<Value> findDependents(tensor::InsertSliceOp op) {
  SetVector<Value> values;
  values.insert(op.getDest());
  for (size_t next = 0; next < values.size(); ++next)
    for (OpOperand &use : values[next].getUses())
      if (use.getOwner() != op && readsElements(use))
        values.insert_range(op->getBlock()
                                ->findAncestorOpInBlock(*use.getOwner())
                                ->getResults());
  return values;
}

bool isLastUse(tensor::InsertSliceOp op, ArrayRef<Update> updates) {
  return llvm::none_of(findDependents(op), [&](Value value) {
    return llvm::any_of(value.getUsers(), llvm::IsaPred<func::ReturnOp>) ||
           llvm::is_contained(
               llvm::map_range(updates, std::mem_fn(&Update::after)), value);
  });
}

bool readsDestination(tensor::InsertSliceOp op) {
  return findDependents(op).contains(op.getSource());
}

} // namespace heddle
