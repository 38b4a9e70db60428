// Space: its axes. Each is the affine dimension of the same number.

#include "gpu/builder/Space.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

bool Axis::hasOneStep() const {
  std::optional<int64_t> constant = getConstant(extent);
  return constant && *constant <= step;
}

bool Axis::isRagged() const {
  return isOvershot || mayBeEmpty || !isMultiple(extent, step);
}

Coordinates listIndices(const Element &element) {
  Coordinates all = element.at;
  for (const Bound &bound : element.bounds)
    all.append({bound.index, bound.limit});
  return all;
}

int Space::addAxis(Axis axis) {
  axes.push_back(axis);
  return int(axes.size()) - 1;
}

int Space::getAxis(AffineExpr start, AffineExpr extent, int64_t step,
                   Frame taken) {
  for (auto [number, axis] : llvm::enumerate(axes))
    if (axis.start == start && axis.extent == extent && axis.step == step &&
        (!axis.origin || axis.hasOneStep()) && !axis.isOvershot &&
        !llvm::is_contained(taken, int(number)))
      return int(number);
  return addAxis({.extent = extent,
                  .step = step,
                  .start = start,
                  .mayBeEmpty = start == 0 && !getConstant(extent)});
}

std::optional<int> Space::findWholeAxis(AffineExpr extent, Frame taken) const {
  for (auto [number, axis] : llvm::enumerate(axes))
    if (axis.start && axis.start == 0 && axis.extent == extent &&
        axis.hasOneStep() && !axis.isOvershot &&
        !llvm::is_contained(taken, int(number)))
      return int(number);
  return std::nullopt;
}

AffineExpr Space::getDim(int axis) const {
  return getAffineDimExpr(axis, axes[axis].extent.getContext());
}

AffineExpr Space::getPosition(int axis) const {
  return axes[axis].extent == 1 && !axes[axis].indices ? axes[axis].extent - 1
                                                       : getDim(axis);
}

AffineExpr Space::getPositionInTile(int axis) const {
  return getPosition(axis) - axes[axis].start;
}

Coord Space::getShape(Frame frame) const {
  auto getSize = [&](int axis) {
    return axis == kNoAxis ? 1 : axes[axis].step;
  };
  return {getSize(frame[kRows]), getSize(frame[kColumns])};
}

SmallVector<int> Space::getAxes(ArrayRef<AffineExpr> exprs) {
  SmallVector<int> found;
  for (AffineExpr expr : exprs)
    expr.walk([&](AffineExpr part) {
      if (auto dim = dyn_cast<AffineDimExpr>(part))
        found.push_back(int(dim.getPosition()));
    });
  llvm::sort(found);
  found.erase(llvm::unique(found), found.end());
  return found;
}

Frame Space::narrow(Frame frame, const Element &element,
                    bool keepsSingle) const {
  SmallVector<int> used = getAxes(listIndices(element));
  for (int dim : {kRows, kColumns}) {
    int side = frame[dim];
    auto needsSide = [&](int axis) {
      return axis == side || axes[axis].indexFrame[dim] == side;
    };
    if (side == kNoAxis || llvm::any_of(used, needsSide))
      continue;
    bool isSingle = axes[side].extent == 1 && axes[side].step > 1;
    if (!keepsSingle || !isSingle)
      frame[dim] = kNoAxis;
  }
  return frame;
}

Value Space::getOrigin(OpBuilder &b, Location loc, int axis) const {
  if (axis == kNoAxis || axes[axis].indices)
    return arith::ConstantIndexOp::create(b, loc, 0);
  return axes[axis].origin ? axes[axis].origin
                           : materialize(b, loc, axes[axis].start);
}

Value Space::materialize(OpBuilder &b, Location loc, AffineExpr expr,
                         const std::map<int, Value> &positions) const {
  DenseMap<AffineExpr, AffineExpr> dims;
  SmallVector<Value> operands;
  for (int axis : getAxes(expr)) {
    dims[getDim(axis)] = b.getAffineDimExpr(operands.size());
    operands.push_back(positions.contains(axis) ? positions.at(axis)
                                                : getOrigin(b, loc, axis));
  }
  return tile::materialize(b, loc, expr.replace(dims), operands);
}

} // namespace heddle
