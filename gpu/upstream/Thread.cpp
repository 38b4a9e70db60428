#include "gpu/upstream/Thread.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::launch {

Dim3 getSizes(gpu::KernelDim3 values) {
  auto get = [](Value size) { return getConstantIntValue(size).value_or(0); };
  return {get(values.x), get(values.y), get(values.z)};
}

Thread::Thread(gpu::LaunchOp launch, Dim3 block, Dim3 thread, int64_t lane)
    : b(launch.getContext()), launch(launch), lane(lane) {
  auto bind = [&](gpu::KernelDim3 ids, Dim3 numbers) {
    for (auto [id, number] : llvm::zip(toArray(ids), numbers))
      values[id] = b.getIndexAttr(number);
  };
  bind(launch.getBlockIds(), block);
  bind(launch.getThreadIds(), thread);
  bind(launch.getGridSize(), getSizes(launch.getGridSizeOperandValues()));
  bind(launch.getBlockSize(), getSizes(launch.getBlockSizeOperandValues()));
}

Attribute Thread::evaluate(OpFoldResult value) {
  if (auto constant = dyn_cast<Attribute>(value))
    return constant;
  if (auto known = values.find(cast<Value>(value)); known != values.end())
    return known->second;
  Attribute result = compute(cast<Value>(value));
  return values[cast<Value>(value)] = result;
}

Attribute Thread::compute(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op) {
    auto loop =
        dyn_cast<LoopLikeOpInterface>(value.getParentBlock()->getParentOp());
    if (loop && loop.getLoopInductionVars() && loop.getLoopLowerBounds())
      for (auto [counter, start] : llvm::zip(
               loop.getLoopInductionVars().value_or(SmallVector<Value>()),
               loop.getLoopLowerBounds().value_or(SmallVector<OpFoldResult>())))
        if (counter == value)
          return evaluate(start);
    return {};
  }
  if (isa<gpu::LaneIdOp>(op))
    return b.getIndexAttr(lane);
  if (op->getNumRegions() != 0 || !isMemoryEffectFree(op))
    return {};

  SmallVector<Attribute> operands;
  for (Value operand : op->getOperands())
    if (!operands.emplace_back(evaluate(operand)))
      return {};
  // A fold may write its operands into the op.
  OwningOpRef<Operation *> copy = op->clone();
  SmallVector<OpFoldResult> results;
  if (failed(copy.get()->fold(operands, results)) || results.empty())
    return {};
  return evaluate(results[cast<OpResult>(value).getResultNumber()]);
}

std::optional<int64_t> Thread::getNumber(OpFoldResult value,
                                         int64_t otherwise) {
  if (auto number = dyn_cast_if_present<IntegerAttr>(evaluate(value)))
    return number.getValue().getSExtValue();
  if (dependsOnThreadOrBlock(cast<Value>(value)))
    return std::nullopt;
  return otherwise;
}

bool Thread::reaches(Operation *op) {
  for (; op->getParentOp() != launch; op = op->getParentOp()) {
    if (auto branch = dyn_cast<scf::IfOp>(op->getParentOp())) {
      bool isThen = op->getBlock() == branch.thenBlock();
      std::optional<int64_t> holds = getNumber(branch.getCondition(), isThen);
      if (!holds || (*holds != 0) != isThen)
        return false;
    } else if (auto loop = dyn_cast<scf::ForOp>(op->getParentOp())) {
      std::optional<int64_t> start = getNumber(loop.getLowerBound(), 0);
      if (!start || getNumber(loop.getUpperBound(), *start + 1) <= start)
        return false;
    }
  }
  return true;
}

std::optional<std::vector<int64_t>> Thread::locate(const Write &write) {
  if (!reaches(write.op))
    return std::nullopt;
  for (Value view : getViews(write.memref))
    if (auto slice = view.getDefiningOp<memref::SubViewOp>())
      for (Value size : slice.getSizes())
        if (getNumber(size, 1) <= 0)
          return std::nullopt;
  std::vector<int64_t> place;
  for (Value coordinate : write.getCoordinates()) {
    std::optional<int64_t> number = getNumber(coordinate, 0);
    if (!number)
      return std::nullopt;
    place.push_back(*number);
  }
  return place;
}

} // namespace heddle::launch
