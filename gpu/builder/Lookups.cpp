// TileBuilder: a `tensor.extract` whose loaded indices are the same for a whole
// tile, as where a block reads the weights of its own expert.
//
//     %e = arith.index_cast %expert          one number, and a batch axis e
//     tensor.extract %w[%e, %n, %k]          the element (e, x1, x2) of %w
//
// The tile then has strides, and any engine can copy it. The number is clamped,
// since a warp that only copies makes no assertions.

#include "gpu/analysis/LoopIndex.h"
#include "gpu/builder/TileBuilder.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

/// The element of a tensor that an argument of the body is, if it is one.
static std::optional<Element> findElement(Space &space, Instance instance,
                                          Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  OpOperand *operand =
      argument ? instance.op.getMatchingOpOperand(argument) : nullptr;
  if (!operand || instance.op.isScalar(operand))
    return std::nullopt;
  return space.traceBack(space.getOperandElement(*operand, instance.loops, {}));
}

bool TileBuilder::isCommon(const Instance &instance, Value value) {
  if (value.getParentBlock()->getParentOp() != instance.op)
    return !isInGrid(value);
  auto isShared = [&](AffineExpr index) {
    return bool(space.getCommon(index, instance.frame));
  };
  if (AffineExpr index = translateLoopIndex(value, instance.loops))
    return isShared(index);
  if (std::optional<Element> element = findElement(space, instance, value))
    return !isInGrid(element->tensor) && !isUndefined(element->tensor) &&
           llvm::all_of(element->at, isShared);
  Operation *op = value.getDefiningOp();
  return !op ||
         (op->getNumRegions() == 0 && !isa<tensor::DimOp>(op) &&
          llvm::all_of(
              op->getOperands(),
              [&](Value operand) { return isCommon(instance, operand); })) ||
         program.getSizes().getDim(op);
}

Value TileBuilder::buildCommon(const Instance &instance, Value value,
                               IRMapping &copies) {
  if (Value known = copies.lookupOrNull(value))
    return known;
  Location loc = value.getLoc();
  auto get = [&](AffineExpr index) {
    return space.materialize(b, loc, space.getCommon(index, instance.frame));
  };
  auto getAll = [&](ValueRange values) {
    return llvm::map_to_vector(values, [&](Value operand) {
      return buildCommon(instance, operand, copies);
    });
  };
  Operation *op = value.getDefiningOp();
  Value built;
  if (value.getParentBlock()->getParentOp() != instance.op) {
    built = importScalar(value);
  } else if (AffineExpr index = translateLoopIndex(value, instance.loops)) {
    built = convertScalarToDtype(b, loc, get(index), value.getType(),
                                 /*isUnsignedCast=*/false);
  } else if (auto element = findElement(space, instance, value)) {
    built = gather(element->tensor, llvm::map_to_vector(element->at, get));
  } else if (!op) {
    built = importScalar(linalg::LinalgOp(instance.op)
                             .getMatchingOpOperand(cast<BlockArgument>(value))
                             ->get());
  } else if (AffineExpr size = program.getSizes().getDim(op)) {
    built = materialize(b, loc, size);
  } else if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    built = gather(extract.getTensor(), getAll(extract.getIndices()));
  } else {
    getAll(op->getOperands());
    guardDivisor(b.clone(*op, copies));
    return copies.lookup(value);
  }
  if (!built) {
    hasFailedImport = true;
    built = arith::ConstantOp::create(b, loc, b.getZeroAttr(value.getType()));
  }
  copies.map(value, built);
  return built;
}

/// Moves the ops from `first` to `b` out of each loop in which they do not
/// change.
static void hoistInvariants(Operation *first, OpBuilder &b) {
  for (Operation &op : llvm::make_early_inc_range(
           llvm::make_range(first->getIterator(), b.getInsertionPoint())))
    for (auto loop = dyn_cast<scf::ForOp>(op.getParentOp());
         loop && llvm::all_of(op.getOperands(),
                              [&](Value operand) {
                                return loop.isDefinedOutsideOfLoop(operand);
                              });
         loop = dyn_cast<scf::ForOp>(op.getParentOp()))
      op.moveBefore(loop);
}

std::optional<Element> TileBuilder::lookUp(const Instance &instance,
                                           tensor::ExtractOp extract) {
  if (isInGrid(extract.getTensor()) ||
      !llvm::all_of(extract.getIndices(), [&](Value index) {
        return translateLoopIndex(index, instance.loops) ||
               isCommon(instance, index);
      }))
    return std::nullopt;
  Location loc = extract.getLoc();
  Operation *first = arith::ConstantIndexOp::create(b, loc, 0);
  IRMapping copies;
  Element element = {extract.getTensor(), {}};
  for (auto [index, size] :
       llvm::zip(extract.getIndices(),
                 program.getSizes().getShape(extract.getTensor()))) {
    if (AffineExpr position = translateLoopIndex(index, instance.loops)) {
      element.at.push_back(space.simplify(position));
      if (!space.isSurelyBelow(element.at.back(), size))
        element.bounds.push_back({element.at.back(), size});
      continue;
    }
    Value origin =
        arith::MinUIOp::create(b, loc, buildCommon(instance, index, copies),
                               materialize(b, loc, size - 1));
    element.at.push_back(
        space.getPosition(space.addAxis({.extent = size, .origin = origin})));
  }
  hoistInvariants(first, b);
  return element;
}

std::optional<Element> TileBuilder::traceThroughLookup(const Element &element,
                                                       Frame frame) {
  Element result = space.traceThroughZeros(element);
  auto op = result.tensor.getDefiningOp<linalg::GenericOp>();
  if (!op || program.isLoaded(result.tensor) || isInGrid(result.tensor) ||
      op.getNumResults() != 1 || op.getNumReductionLoops() > 0 ||
      op.payloadUsesValueFromOperand(op.getDpsInitOperand(0)))
    return std::nullopt;
  auto extract =
      op.getBody()->back().getOperand(0).getDefiningOp<tensor::ExtractOp>();
  std::optional<Coordinates> loops = getLoopIndices(result);
  if (!extract || extract->getParentOp() != op || !loops ||
      llvm::is_contained(*loops, AffineExpr()))
    return std::nullopt;
  Instance instance = {op, *loops, {}, frame};
  for (Operation &inner : *op.getBody())
    if (!isMemoryEffectFree(&inner) &&
        !(isa<cf::AssertOp>(inner) && isCommon(instance, inner.getOperand(0))))
      return std::nullopt;
  std::optional<Element> source = lookUp(instance, extract);
  if (!source)
    return std::nullopt;

  Operation *first = arith::ConstantIndexOp::create(b, op.getLoc(), 0);
  IRMapping copies;
  for (cf::AssertOp assertion : op.getOps<cf::AssertOp>()) {
    buildCommon(instance, assertion.getArg(), copies);
    b.clone(*assertion, copies);
  }
  hoistInvariants(first, b);
  // The loops are within the tensor, or the launch would have been refused.
  llvm::erase_if(source->bounds, [&](const Bound &bound) {
    return llvm::is_contained(*loops, bound.index);
  });
  source->bounds.append(result.bounds);
  return space.traceBack(*source);
}

} // namespace heddle
