// Space: following an element through the ops that only rearrange.

#include "gpu/builder/Space.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {

std::optional<Coordinates> getLoopIndices(const Element &result) {
  auto op = result.tensor.getDefiningOp<linalg::LinalgOp>();
  AffineMap map =
      op.getIndexingMapMatchingResult(cast<OpResult>(result.tensor));
  if (!map.isProjectedPermutation(/*allowZeroInResults=*/true))
    return std::nullopt;
  Coordinates loops(op.getNumLoops());
  for (auto [expr, index, size] :
       llvm::zip(map.getResults(), result.at,
                 cast<ShapedType>(result.tensor.getType()).getShape())) {
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      loops[loop.getPosition()] = index;
    else if (size != 1)
      return std::nullopt;
  }
  return loops;
}

Element Space::getOperandElement(OpOperand &operand, ArrayRef<AffineExpr> loops,
                                 const Bounds &bounds) const {
  auto op = cast<linalg::LinalgOp>(operand.getOwner());
  Element element = {operand.get(), {}, bounds};
  for (AffineExpr expr : op.getMatchingIndexingMap(&operand).getResults())
    element.at.push_back(isa<AffineBinaryOpExpr>(expr)
                             ? simplify(expr.replaceDims(loops))
                             : expr.replaceDims(loops));
  return element;
}

Element Space::dropIdleBounds(Element element) const {
  SmallVector<int> used = getAxes(element.at);
  llvm::erase_if(element.bounds, [&](const Bound &bound) {
    return llvm::any_of(getAxes(bound.index), [&](int axis) {
      return !axes[axis].counterDivisor && !llvm::is_contained(used, axis);
    });
  });
  return element;
}

std::optional<Coordinates>
Space::leaveSlice(OffsetSizeAndStrideOpInterface slice, Value whole,
                  const llvm::SmallBitVector &dropped,
                  ArrayRef<AffineExpr> at) {
  Coordinates place;
  for (auto [dim, offset, size, stride] :
       llvm::enumerate(slice.getMixedOffsets(), slice.getMixedSizes(),
                       slice.getMixedStrides())) {
    AffineExpr start = translate(offset), step = sizes.getIndex(stride);
    if (!step || (!start && (!importOffset || !isAtTopLevel(slice))))
      return std::nullopt;
    if (!start) {
      AffineExpr limit = simplify(sizes.getShape(whole)[dim] -
                                  (sizes.getIndex(size) - 1) * step);
      std::pair key(cast<Value>(offset), limit);
      if (!offsets.contains(key)) {
        Value imported = importOffset(key.first, limit);
        offsets[key] = addAxis({.extent = limit, .origin = imported});
      }
      start = getPosition(offsets[key]);
    }
    place.push_back(dropped[dim] ? start
                                 : simplify(at.consume_front() * step + start));
  }
  return place;
}

std::optional<Element> Space::stepBack(const Element &element) {
  using Result = std::optional<Element>;
  auto from = [&](Value source, const Coordinates &at) -> Result {
    return Element{source, at, element.bounds};
  };
  if (auto argument = dyn_cast<BlockArgument>(element.tensor)) {
    if (auto grid = dyn_cast<scf::ForallOp>(argument.getOwner()->getParentOp()))
      return from(grid.getTiedOpOperand(argument)->get(), element.at);
    return std::nullopt;
  }

  return TypeSwitch<Operation *, Result>(element.tensor.getDefiningOp())
      .Case<tensor::CastOp, bufferization::MaterializeInDestinationOp>(
          [&](auto op) { return from(op.getSource(), element.at); })
      .Case([&](bufferization::AllocTensorOp op) {
        return op.getCopy() ? from(op.getCopy(), element.at) : std::nullopt;
      })
      .Case([&](tensor::ExtractSliceOp op) {
        std::optional<Coordinates> at =
            leaveSlice(op, op.getSource(), op.getDroppedDims(), element.at);
        return at ? from(op.getSource(), *at) : std::nullopt;
      })
      .Case([&](tensor::ExpandShapeOp op) -> Result {
        Coordinates shape = sizes.getShape(op);
        if (!canRegroup(op.getReassociationIndices(), shape))
          return std::nullopt;
        return from(
            op.getSrc(),
            joinGroups(element.at, op.getReassociationIndices(), shape));
      })
      .Case([&](tensor::CollapseShapeOp op) -> Result {
        Coordinates shape = sizes.getShape(op.getSrc());
        if (!canRegroup(op.getReassociationIndices(), shape))
          return std::nullopt;
        return from(op.getSrc(),
                    splitGroups(element.at, op.getReassociationIndices(), shape,
                                op.getContext()));
      })
      // A transpose, a broadcast or a copy.
      .Case([&](linalg::LinalgOp op) -> Result {
        auto argument =
            dyn_cast<BlockArgument>(op.getBlock()->getTerminator()->getOperand(
                cast<OpResult>(element.tensor).getResultNumber()));
        if (!argument || argument.getOwner() != op.getBlock())
          return std::nullopt;
        OpOperand *operand = op.getMatchingOpOperand(argument);
        std::optional<Coordinates> loops = getLoopIndices(element);
        if (!isa<TensorType>(operand->get().getType()) || !loops ||
            llvm::is_contained(*loops, AffineExpr()))
          return std::nullopt;
        return getOperandElement(*operand, *loops, element.bounds);
      })
      .Default([](Operation *) { return std::nullopt; });
}

Element Space::traceBack(Element element) {
  while (std::optional<Element> earlier = stepBack(element))
    element = *earlier;
  return element;
}

Coordinates Space::stepForward(Operation *op, ArrayRef<AffineExpr> at) const {
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
    return splitGroups(at, expand.getReassociationIndices(),
                       sizes.getShape(expand), op->getContext());
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op))
    return joinGroups(at, collapse.getReassociationIndices(),
                      sizes.getShape(collapse.getSrc()));
  auto transpose = dyn_cast<linalg::LinalgOp>(op);
  if (!transpose)
    return Coordinates(at);
  SmallVector<AffineMap> maps = transpose.getIndexingMapsArray();
  return applyPermutationMap(maps[1].compose(inversePermutation(maps[0])), at);
}

std::optional<Element> Space::enterPiece(const Element &element, Value piece,
                                         ArrayRef<AffineExpr> starts) const {
  Element inner = {piece, {}, element.bounds};
  for (auto [dim, index, start] : llvm::enumerate(element.at, starts)) {
    inner.at.push_back(start ? simplify(index - start) : index);
    Coordinates limits = start ? getLimits(piece, dim) : Coordinates();
    if (start && limits.empty())
      return std::nullopt;
    for (AffineExpr limit : limits)
      inner.bounds.push_back({inner.at.back(), limit});
  }
  return inner;
}

std::optional<Element> Space::enterPadding(const Element &element) const {
  auto pad = element.tensor.getDefiningOp<tensor::PadOp>();
  Coordinates starts;
  for (auto [low, high] :
       llvm::zip(pad.getMixedLowPad(), pad.getMixedHighPad())) {
    bool isPadded = !isZeroInteger(low) || !isZeroInteger(high);
    if (!starts.emplace_back(isPadded ? translate(low) : AffineExpr()) &&
        isPadded)
      return std::nullopt;
  }
  return enterPiece(element, pad.getSource(), starts);
}

Element Space::traceThroughZeros(Element element) {
  element = traceBack(element);
  auto pad = element.tensor.getDefiningOp<tensor::PadOp>();
  Value padding = pad ? pad.getConstantPaddingValue() : Value();
  if (!padding ||
      !(matchPattern(padding, m_PosZeroFloat()) ||
        matchPattern(padding, m_Zero())) ||
      llvm::is_contained(pad.getSourceType().getShape(), 0))
    return element;
  std::optional<Element> inner = enterPadding(element);
  return inner ? traceThroughZeros(*inner) : element;
}

} // namespace heddle
