#include "transforms/online/Indices.h"

#include "gpu/analysis/Moves.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle::online {

using linalg::LinalgOp;

AffineExpr Indices::getExtent(unsigned loop) const {
  return loop < extents.size() && ShapedType::isStatic(extents[loop])
             ? getAffineConstantExpr(extents[loop], context)
             : AffineExpr();
}

Coordinates Indices::getShape(Value tensor) const {
  return llvm::map_to_vector(
      cast<ShapedType>(tensor.getType()).getShape(), [&](int64_t size) {
        return ShapedType::isStatic(size) ? getAffineConstantExpr(size, context)
                                          : AffineExpr();
      });
}

Read Indices::normalize(Read element) const {
  AffineExpr zero = getAffineConstantExpr(0, context);
  DenseMap<AffineExpr, AffineExpr> single;
  for (auto [loop, extent] : llvm::enumerate(extents))
    if (extent == 1)
      single[getAffineDimExpr(loop, context)] = zero;
  for (auto [dim, index] : llvm::enumerate(element.at))
    index = cast<ShapedType>(element.source.getType()).getDimSize(dim) == 1
                ? zero
                : simplify(index.replace(single));
  return element;
}

std::optional<Coordinates>
Indices::regroup(Operation *reshape, const Coordinates &at, bool splits) const {
  auto expand = dyn_cast<tensor::ExpandShapeOp>(reshape);
  auto collapse = dyn_cast<tensor::CollapseShapeOp>(reshape);
  if (!expand && !collapse)
    return at;
  SmallVector<ReassociationIndices> groups =
      expand ? expand.getReassociationIndices()
             : collapse.getReassociationIndices();
  Coordinates shape = getShape(expand ? expand.getResult() : collapse.getSrc());
  if (!canRegroup(groups, shape))
    return std::nullopt;
  return splits ? splitGroups(at, groups, shape, context)
                : joinGroups(at, groups, shape);
}

std::optional<Coordinates> Indices::stepForward(Operation *reshape,
                                                const Coordinates &at) const {
  return regroup(reshape, at, isa<tensor::ExpandShapeOp>(reshape));
}

std::optional<Read> Indices::stepBack(const Read &element) const {
  Operation *op = element.source.getDefiningOp();
  if (isReshape(op) && isa<RankedTensorType>(op->getOperandTypes()[0])) {
    if (auto at = regroup(op, element.at, isa<tensor::CollapseShapeOp>(op)))
      return normalize({op->getOperand(0), *at});
  } else if (onlyMoves(op) && isa<LinalgOp>(op)) {
    if (auto loops = getLoops(op->getOpOperands().back(), element.at))
      return normalize(getOperand(op->getOpOperand(0), *loops));
  }
  return std::nullopt;
}

Read Indices::traceBack(Read element) const {
  while (std::optional<Read> earlier = stepBack(element))
    element = *earlier;
  return element;
}

std::optional<Coordinates> Indices::getLoops(OpOperand &operand,
                                             const Coordinates &at) const {
  auto op = cast<LinalgOp>(operand.getOwner());
  AffineMap map = op.getMatchingIndexingMap(&operand);
  if (!map.isProjectedPermutation(/*allowZeroInResults=*/true))
    return std::nullopt;
  Coordinates loops(op.getNumLoops());
  for (auto [loop, range] : llvm::zip(loops, op.getStaticLoopRanges()))
    if (range == 1)
      loop = getAffineConstantExpr(0, context);
  for (auto [expr, index, size] :
       llvm::zip(map.getResults(), at, op.getShape(&operand))) {
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      loops[loop.getPosition()] = index;
    else if (size != 1)
      return std::nullopt;
  }
  return loops;
}

Read Indices::getOperand(OpOperand &operand, const Coordinates &loops) const {
  Read element = {operand.get()};
  for (AffineExpr expr : cast<LinalgOp>(operand.getOwner())
                             .getMatchingIndexingMap(&operand)
                             .getResults())
    element.at.push_back(simplify(expr.replaceDims(loops)));
  return element;
}

bool Indices::isRowMajor(const Read &element, const Coordinates &order) const {
  // A dynamic size is named after the loop that goes along it.
  auto flatten = [&](const Coordinates &at, const Coordinates &shape) {
    AffineExpr index = getAffineConstantExpr(0, context);
    for (auto [part, size] : llvm::zip(at, shape)) {
      auto loop = dyn_cast<AffineDimExpr>(part);
      if (!size && !loop && index != 0)
        return AffineExpr();
      if (size && size == 1)
        continue;
      index = index == 0 ? part
                         : index * (size ? size
                                         : getAffineSymbolExpr(
                                               loop.getPosition(), context)) +
                               part;
    }
    return simplify(index);
  };
  Coordinates sizes = llvm::map_to_vector(order, [&](AffineExpr index) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    return loop ? getExtent(loop.getPosition())
                : getAffineConstantExpr(1, context);
  });
  return flatten(element.at, getShape(element.source)) == flatten(order, sizes);
}

} // namespace heddle::online
