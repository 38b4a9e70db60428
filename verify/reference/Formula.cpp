// Turns the body of a linalg op into a list of steps on intervals.

#include "verify/reference/Formula.h"

#include "support/Message.h"
#include "verify/reference/ScalarOps.h"
#include "verify/reference/Signature.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle::reference {

static Interval readChecked(Operation *op, const LazyTensor &source,
                            PointRef point) {
  if (!isInside(source.getShape(), point))
    runtime::fail(locate(op, "reads element "), runtime::formatList(point),
                  " of a shape ", runtime::formatList(source.getShape()));
  return source.at(point);
}

Interval gather(Operation *op, const LazyTensor &source,
                ArrayRef<Interval> coordinates) {
  Point point;
  for (Interval coordinate : coordinates) {
    if (!coordinate.isExact())
      return Interval::unknown();
    point.push_back(coordinate.low);
  }
  return readChecked(op, source, point);
}

bool Formula::supports(Operation *op) {
  if (isa<tensor::ExtractOp, memref::LoadOp, tensor::DimOp, memref::DimOp>(op))
    return op->getOperand(0).getParentBlock() != op->getBlock();
  return isa<linalg::IndexOp, linalg::YieldOp>(op) ||
         (getScalarFunction(op) && !isa<ShapedType>(op->getResultTypes()[0]));
}

Formula::Formula(linalg::LinalgOp op, Value value, Lookup lookup)
    : op(op), usedLoops(op.getNumLoops()),
      usedAccumulators(op.getNumDpsInits()) {
  addSteps(value, lookup);
  results.resize(steps.size());
}

unsigned Formula::addSteps(Value value, Lookup lookup) {
  if (auto known = positions.find(value); known != positions.end())
    return known->second;
  Step step;
  if (value.getParentBlock() != op.getBlock()) {
    step.function = [scalar = lookup(value).at({})](const Frame &) {
      return scalar;
    };
  } else if (auto argument = dyn_cast<BlockArgument>(value)) {
    step.function =
        readOperand(op->getOpOperand(argument.getArgNumber()), lookup);
  } else {
    step = translate(cast<OpResult>(value), lookup);
  }
  steps.push_back(std::move(step));
  return positions[value] = steps.size() - 1;
}

Formula::Function Formula::readOperand(OpOperand &operand, Lookup lookup) {
  if (op.isDpsInit(&operand)) {
    unsigned position = operand.getOperandNumber() - op.getNumDpsInputs();
    usedAccumulators.set(position);
    return [=](const Frame &frame) { return frame.accumulators[position]; };
  }
  LazyTensor source = sources.emplace_back(lookup(operand.get()));
  AffineMap map = op.getMatchingIndexingMap(&operand);
  for (unsigned loop = 0; loop < map.getNumDims(); ++loop)
    if (map.isFunctionOfDim(loop))
      usedLoops.set(loop);

  if (map.isProjectedPermutation()) {
    SmallVector<unsigned> loops;
    for (unsigned d = 0; d < map.getNumResults(); ++d)
      loops.push_back(map.getDimPosition(d));
    return [=, point = Point(loops.size())](const Frame &frame) mutable {
      for (size_t d = 0; d < loops.size(); ++d)
        point[d] = frame.loops[loops[d]];
      return source.at(point);
    };
  }
  return [=, place = op.getOperation()](const Frame &frame) {
    Point point;
    for (AffineExpr expr : map.getResults())
      point.push_back(evaluateAffine(expr, frame.loops));
    return readChecked(place, source, point);
  };
}

Formula::Step Formula::translate(OpResult result, Lookup lookup) {
  Operation *scalarOp = result.getOwner();
  Step step;
  OperandRange operands = scalarOp->getOperands();
  if (auto index = dyn_cast<linalg::IndexOp>(scalarOp)) {
    usedLoops.set(index.getDim());
    step.function = [loop = index.getDim()](const Frame &frame) {
      return double(frame.loops[loop]);
    };
  } else if (ScalarFunction function =
                 getScalarFunction(scalarOp, result.getResultNumber())) {
    step.function = [=](const Frame &frame) {
      return function(frame.operands);
    };
  } else {
    LazyTensor source = lookup(operands.front());
    if (isa<tensor::DimOp, memref::DimOp>(scalarOp))
      source = getSizes(source);
    sources.push_back(source);
    operands = operands.drop_front();
    step.function = [=](const Frame &frame) {
      return gather(scalarOp, source, frame.operands);
    };
  }
  for (Value operand : operands)
    step.operands.push_back(addSteps(operand, lookup));
  return step;
}

Interval Formula::evaluate(PointRef loops, ArrayRef<Interval> accumulators) {
  SmallVector<Interval, 4> operands;
  for (size_t position = 0; position < steps.size(); ++position) {
    operands.clear();
    for (unsigned operand : steps[position].operands)
      operands.push_back(results[operand]);
    results[position] =
        steps[position].function({loops, accumulators, operands});
  }
  return results.back();
}

} // namespace heddle::reference
