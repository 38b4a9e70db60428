#include "verify/reference/Dataflow.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using linalg::LinalgOp;

namespace heddle::reference {

static SmallVector<Value> getSourcesOf(BlockArgument argument) {
  Operation *owner = argument.getOwner()->getParentOp();
  if (auto structured = dyn_cast<LinalgOp>(owner))
    return {structured.getMatchingOpOperand(argument)->get()};
  SmallVector<Value> passed;
  if (auto function = dyn_cast<func::FuncOp>(owner))
    owner->getParentOp()->walk([&](func::CallOp call) {
      if (call.getCallee() == function.getName())
        passed.push_back(call.getOperand(argument.getArgNumber()));
    });
  return passed;
}

static SmallVector<Value> getSourcesOf(OpResult result) {
  Operation *op = result.getOwner();
  unsigned position = result.getResultNumber();
  if (auto structured = dyn_cast<LinalgOp>(op))
    return {structured.getBlock()->getTerminator()->getOperand(position)};
  if (auto call = dyn_cast<func::CallOp>(op))
    return {SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
                op, call.getCalleeAttr())
                .front()
                .getTerminator()
                ->getOperand(position)};
  if (isa<tensor::DimOp, memref::DimOp>(op))
    return {};
  // Beside a tensor or a buffer, an index is a size or a position.
  bool hasShapedOperand =
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>);
  return llvm::filter_to_vector(op->getOperands(), [&](Value operand) {
    return !hasShapedOperand || !operand.getType().isIndex();
  });
}

SetVector<Value> findSources(Value value, function_ref<bool(Value)> passes) {
  SetVector<Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next) {
    Value source = sources[next];
    if (!passes(source))
      continue;
    auto result = dyn_cast<OpResult>(source);
    sources.insert_range(result ? getSourcesOf(result)
                                : getSourcesOf(cast<BlockArgument>(source)));
  }
  return sources;
}

bool isReduction(Operation *op) {
  auto structured = dyn_cast_if_present<LinalgOp>(op);
  return structured && structured.getNumReductionLoops() != 0;
}

bool chainsReductions(func::FuncOp function) {
  DenseSet<Value> reduced;
  WalkResult walk = function.walk([&](Operation *op) {
    auto isReduced = [&](Value value) { return reduced.contains(value); };
    auto structured = dyn_cast<LinalgOp>(op);
    if (isReduction(op) && llvm::any_of(structured.getDpsInputs(), isReduced))
      return WalkResult::interrupt();
    if (isReduction(op) || (!isa<tensor::DimOp, memref::DimOp>(op) &&
                            llvm::any_of(op->getOperands(), isReduced))) {
      reduced.insert_range(op->getResults());
      if (structured && structured.hasPureBufferSemantics())
        reduced.insert_range(structured.getDpsInits());
    }
    return WalkResult::advance();
  });
  return walk.wasInterrupted();
}

} // namespace heddle::reference
