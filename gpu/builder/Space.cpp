#include "gpu/builder/Space.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

//===----------------------------------------------------------------------===//
// Axes
//===----------------------------------------------------------------------===//

bool Axis::hasOneStep() const {
  std::optional<int64_t> constant = getConstant(extent);
  return constant && *constant <= step;
}

bool Axis::isRagged() const { return !tile::isMultiple(extent, step); }

// An axis has the affine dimensions 2 * axis, for `x`, and the next, for `o`.

unsigned Space::addAxis(Axis axis, Value counter) {
  if (counter)
    counters[counter] = axes.size();
  axes.push_back(axis);
  return axes.size() - 1;
}

std::optional<unsigned> Space::findAxis(Value counter) const {
  auto found = counters.find(counter);
  return found == counters.end() ? std::nullopt : std::optional(found->second);
}

Coord Space::getShape(Frame frame) const {
  return {axes[frame[kRows]].step, axes[frame[kColumns]].step};
}

AffineExpr Space::getPosition(unsigned axis) const {
  return getAffineDimExpr(2 * axis, axes[axis].extent.getContext());
}

/// Tiling leaves out the offset of a loop with one iteration.
AffineExpr Space::getOrigin(unsigned axis) const {
  AffineExpr origin =
      getAffineDimExpr(2 * axis + 1, axes[axis].extent.getContext());
  return axes[axis].hasOneStep() ? origin * 0 : origin;
}

AffineExpr Space::getPositionInTile(unsigned axis) const {
  return getPosition(axis) - getOrigin(axis);
}

AffineExpr Space::translate(OpFoldResult index) const {
  if (AffineExpr known = sizes.getIndex(index))
    return known;
  if (std::optional<unsigned> axis = findAxis(cast<Value>(index)))
    return getOrigin(*axis);
  auto apply = cast<Value>(index).getDefiningOp<affine::AffineApplyOp>();
  if (!apply)
    return {};
  Coordinates operands;
  for (Value operand : apply.getOperands())
    if (!operands.emplace_back(translate(operand)))
      return {};
  return substitute(apply, operands);
}

Value Space::materialize(OpBuilder &b, Location loc, AffineExpr expr,
                         Frame frame, ValueRange place) const {
  // Dimensions become the origins, then the place.
  Coordinates replacements;
  SmallVector<Value> operands;
  for (auto [index, axis] : llvm::enumerate(axes)) {
    AffineExpr origin = b.getAffineDimExpr(index), position = origin;
    for (int dim : {kRows, kColumns})
      if (frame[dim] == index)
        position = position + b.getAffineDimExpr(axes.size() + dim);
    replacements.append({position, origin});
    operands.push_back(axis.origin);
  }
  llvm::append_range(operands, place);
  return tile::materialize(b, loc, expr.replaceDims(replacements), operands);
}

Value Space::isInside(OpBuilder &b, Location loc, ArrayRef<AffineExpr> at,
                      Frame frame, ValueRange place) const {
  Value all = arith::ConstantIntOp::create(b, loc, 1, /*width=*/1);
  for (unsigned axis = 0; axis < axes.size(); ++axis) {
    AffineExpr position = getPosition(axis);
    auto isNamed = [&](AffineExpr index) {
      return index.isFunctionOfDim(cast<AffineDimExpr>(position).getPosition());
    };
    // Even where the tiles divide an axis, a cluster may have one to spare.
    if (!llvm::is_contained(frame, axis) && llvm::none_of(at, isNamed))
      continue;
    Value index = materialize(b, loc, position, frame, place);
    Value extent = materialize(b, loc, axes[axis].extent, frame, place);
    all = b.createOrFold<arith::AndIOp>(
        loc, all,
        arith::CmpIOp::create(b, loc, arith::CmpIPredicate::slt, index,
                              extent));
  }
  return all;
}

//===----------------------------------------------------------------------===//
// Ops that only rearrange
//===----------------------------------------------------------------------===//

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

Element getOperandElement(OpOperand &operand, ArrayRef<AffineExpr> loops) {
  auto op = cast<linalg::LinalgOp>(operand.getOwner());
  AffineMap map = op.getMatchingIndexingMap(&operand);
  Element element = {operand.get(), {}};
  for (AffineExpr expr : map.getResults())
    element.at.push_back(expr.replaceDims(loops));
  return element;
}

/// A transpose, a broadcast or a copy.
static std::optional<Element> stepThroughLinalg(linalg::LinalgOp op,
                                                const Element &element) {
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
  return getOperandElement(*operand, *loops);
}

std::optional<Element> Space::stepBack(const Element &element) const {
  if (auto argument = dyn_cast<BlockArgument>(element.tensor)) {
    if (auto grid = dyn_cast<scf::ForallOp>(argument.getOwner()->getParentOp()))
      return Element{grid.getTiedOpOperand(argument)->get(), element.at};
    return std::nullopt;
  }

  using Result = std::optional<Element>;
  AffineExpr zero = getAffineConstantExpr(0, element.tensor.getContext());
  return TypeSwitch<Operation *, Result>(element.tensor.getDefiningOp())
      .Case([&](tensor::CastOp op) {
        return Element{op.getSource(), element.at};
      })
      .Case([&](bufferization::AllocTensorOp op) -> Result {
        if (!op.getCopy())
          return std::nullopt;
        return Element{op.getCopy(), element.at};
      })
      .Case([&](tensor::ExtractSliceOp op) -> Result {
        Element source = {op.getSource(), {}};
        llvm::SmallBitVector dropped = op.getDroppedDims();
        const AffineExpr *index = element.at.begin();
        for (auto [dim, offset, stride] :
             llvm::enumerate(op.getMixedOffsets(), op.getMixedStrides())) {
          AffineExpr start = translate(offset), step = sizes.getIndex(stride);
          if (!start || !step)
            return std::nullopt;
          AffineExpr sum = dropped[dim] ? start : *index++ * step + start;
          source.at.push_back(simplifyAffineExpr(
              sum, 2 * axes.size(), getLaunchMap(sum).getNumSymbols()));
        }
        return source;
      })
      .Case([&](tensor::ExpandShapeOp op) -> Result {
        Element source = {op.getSrc(), {}};
        Coordinates shape = sizes.getShape(op);
        if (llvm::is_contained(shape, AffineExpr()))
          return std::nullopt;
        for (const ReassociationIndices &group : op.getReassociationIndices()) {
          AffineExpr &index = source.at.emplace_back(zero);
          for (int64_t dim : group)
            index = index * shape[dim] + element.at[dim];
        }
        return source;
      })
      .Case([&](tensor::CollapseShapeOp op) -> Result {
        // Anything more than dropping sizes of 1 depends on the storage.
        ArrayRef<int64_t> shape = op.getSrcType().getShape();
        Element source = {op.getSrc(), Coordinates(shape.size(), zero)};
        for (auto [group, index] :
             llvm::zip(op.getReassociationIndices(), element.at)) {
          llvm::erase_if(group, [&](int64_t dim) { return shape[dim] == 1; });
          if (group.size() > 1)
            return std::nullopt;
          for (int64_t dim : group)
            source.at[dim] = index;
        }
        return source;
      })
      .Case([&](linalg::LinalgOp op) { return stepThroughLinalg(op, element); })
      .Default([](Operation *) { return std::nullopt; });
}

Element Space::traceBack(Element element) const {
  while (std::optional<Element> earlier = stepBack(element))
    element = *earlier;
  return element;
}

Element Space::splitIndices(tensor::CollapseShapeOp op,
                            ArrayRef<AffineExpr> at) const {
  Coordinates shape = sizes.getShape(op.getSrc());
  Element source = {op.getSrc(), shape};
  for (auto [group, whole] : llvm::zip(op.getReassociationIndices(), at)) {
    AffineExpr index = whole;
    for (int64_t dim : llvm::reverse(llvm::drop_begin(group))) {
      source.at[dim] = index % shape[dim];
      index = index.floorDiv(shape[dim]);
    }
    source.at[group.front()] = index;
  }
  return source;
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

/// Adds `factor * expr` to a sum that has a coefficient for each dimension,
/// and then a constant term. Fails if the expression is not linear.
static bool addLinear(AffineExpr expr, AffineExpr factor,
                      MutableArrayRef<AffineExpr> sum) {
  if (expr.isSymbolicOrConstant()) {
    sum.back() = sum.back() + expr * factor;
    return true;
  }
  if (auto dim = dyn_cast<AffineDimExpr>(expr)) {
    sum[dim.getPosition()] = sum[dim.getPosition()] + factor;
    return true;
  }
  AffineExpr lhs = cast<AffineBinaryOpExpr>(expr).getLHS();
  AffineExpr rhs = cast<AffineBinaryOpExpr>(expr).getRHS();
  if (expr.getKind() == AffineExprKind::Add)
    return addLinear(lhs, factor, sum) && addLinear(rhs, factor, sum);
  if (lhs.isSymbolicOrConstant())
    std::swap(lhs, rhs);
  return expr.getKind() == AffineExprKind::Mul && rhs.isSymbolicOrConstant() &&
         addLinear(lhs, factor * rhs, sum);
}

/// Replaces each pair of a quotient and its remainder by their dividend, where
/// the storage has those two dimensions next to each other.
static void joinIndices(MutableArrayRef<AffineExpr> at,
                        ArrayRef<AffineExpr> strides) {
  for (auto [inner, stride] : llvm::zip(at, strides)) {
    auto remainder = dyn_cast<AffineBinaryOpExpr>(inner);
    if (!remainder || remainder.getKind() != AffineExprKind::Mod)
      continue;
    AffineExpr whole = remainder.getLHS(), size = remainder.getRHS();
    for (auto [outer, outerStride] : llvm::zip(at, strides))
      if (outer == whole.floorDiv(size) && outerStride == stride * size) {
        outer = whole * 0;
        inner = whole;
        break;
      }
  }
}

bool Space::areAbsolute(ArrayRef<AffineExpr> at) const {
  for (AffineExpr index : at)
    for (unsigned axis = 0; axis < axes.size(); ++axis)
      if (index.isFunctionOfDim(2 * axis + 1))
        return false;
  return true;
}

std::optional<Window> Space::getWindow(OpBuilder &b, const Storage &storage,
                                       ArrayRef<AffineExpr> at,
                                       Frame frame) const {
  Coordinates sum(2 * axes.size(), b.getAffineConstantExpr(0));
  sum.push_back(storage.offset);
  Coordinates joined(at);
  joinIndices(joined, storage.strides);
  for (auto [index, stride] : llvm::zip(joined, storage.strides))
    if (!areAbsolute(index) || !addLinear(index, stride, sum))
      return std::nullopt;

  Window window;
  Coordinates extents, strides;
  for (auto [index, axis] : llvm::enumerate(axes)) {
    AffineExpr stride = sum[2 * index];
    if (llvm::is_contained(frame, index) || stride == 0 || axis.extent == 1)
      continue;
    // Copy engines take few dimensions, so merge those that continue each
    // other.
    std::optional<int64_t> extent = getConstant(axis.extent);
    if (extent && !strides.empty() && strides.back() == stride * *extent) {
      window.origin.back() = affine::makeComposedAffineApply(
          b, axis.origin.getLoc(),
          b.getAffineDimExpr(0) * *extent + b.getAffineDimExpr(1),
          {window.origin.back(), axis.origin});
      extents.back() = extents.back() * *extent;
      strides.back() = stride;
      continue;
    }
    window.origin.push_back(axis.origin);
    extents.push_back(axis.extent);
    strides.push_back(stride);
  }
  for (unsigned index : frame) {
    window.origin.push_back(axes[index].origin);
    window.inBounds.push_back(!axes[index].isRagged());
    extents.push_back(axes[index].extent);
    // Only a vector's first row exists, but copy engines need a stride for it.
    bool isAbsent =
        sum[2 * index] == 0 && axes[index].extent == 1 && axes[index].step > 1;
    strides.push_back(isAbsent ? b.getAffineConstantExpr(kChunkBytes)
                               : sum[2 * index]);
  }
  window.view = b.getAttr<ViewAttr>(
      storage.buffer, storage.elementType, getLaunchMap(extents),
      getLaunchMap(strides), getLaunchMap(sum.back()));
  return window;
}

} // namespace heddle
