// Space: from an element of a stored tensor to a window of a view.
//
// A view has strides where it can, since copy engines take no other.

#include "gpu/analysis/Polynomial.h"
#include "gpu/builder/Space.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

Value Window::create(OpBuilder &b, Location loc) const {
  return WindowOp::create(
      b, loc, b.getType<GlobalType>(ArrayRef(shape), view.getElementType()),
      view, origin, inBounds, mayBeEmpty);
}

static bool isLinear(AffineExpr expr) {
  return llvm::none_of(llvm::make_first_range(splitTerms(expr)),
                       llvm::IsaPred<AffineBinaryOpExpr>);
}

void Space::addSides(OpBuilder &b, Frame frame, Window &window,
                     Coordinates &extents) const {
  window.shape = getShape(frame);
  for (int axis : frame) {
    window.origin.push_back(getOrigin(b, b.getUnknownLoc(), axis));
    window.inBounds.push_back(axis == kNoAxis || !axes[axis].isRagged());
    window.mayBeEmpty |= axis != kNoAxis && axes[axis].mayBeEmpty;
    extents.push_back(axis == kNoAxis ? b.getAffineConstantExpr(1)
                                      : axes[axis].extent);
  }
}

Window Space::getStridedWindow(OpBuilder &b, const Storage &storage,
                               AffineExpr distance, Frame frame,
                               int minor) const {
  Terms terms = splitTerms(distance);
  AffineExpr zero = b.getAffineConstantExpr(0);
  auto getCoefficient = [&](AffineExpr atom) {
    return terms.contains(atom) ? terms[atom] : zero;
  };
  Window window;
  Coordinates extents, strides;
  for (int number : getAxes(distance)) {
    if (llvm::is_contained(frame, number))
      continue;
    AffineExpr stride = getCoefficient(getDim(number));
    Value origin = getOrigin(b, b.getUnknownLoc(), number);
    // Copy engines take few dimensions, so merge those that continue each
    // other.
    std::optional<int64_t> extent = getConstant(axes[number].extent);
    if (extent && !strides.empty() &&
        strides.back() == Polynomial::normalize(stride * *extent)) {
      window.origin.back() = affine::makeComposedAffineApply(
          b, origin.getLoc(),
          b.getAffineDimExpr(0) * *extent + b.getAffineDimExpr(1),
          {window.origin.back(), origin});
      extents.back() = extents.back() * *extent;
      strides.back() = stride;
      continue;
    }
    window.origin.push_back(origin);
    extents.push_back(axes[number].extent);
    strides.push_back(stride);
  }
  addSides(b, frame, window, extents);
  // A side of one element may have any stride, so it gets one that copy engines
  // take.
  std::array<AffineExpr, 2> sides;
  for (int dim : {kRows, kColumns})
    if (frame[dim] != kNoAxis && axes[frame[dim]].extent != 1)
      sides[dim] = getCoefficient(getDim(frame[dim]));
  for (int dim : {minor, 1 - minor})
    if (!sides[dim])
      sides[dim] = zero + (frame[dim] == kNoAxis || sides[1 - dim] == zero + 1
                               ? kChunkBytes
                               : 1);
  llvm::append_range(strides, sides);
  window.view = b.getAttr<ViewAttr>(
      storage.buffer, storage.elementType, getLaunchMap(extents),
      getLaunchMap(strides),
      getLaunchMap(storage.offset + getCoefficient(zero + 1)));
  return window;
}

Window Space::getGeneralWindow(OpBuilder &b, const Storage &storage,
                               AffineExpr distance, const Bounds &bounds,
                               Frame frame) const {
  Coordinates exprs = listIndices({{}, {distance}, bounds}), extents;
  SmallVector<int> batches = getAxes(exprs);
  llvm::erase_if(batches,
                 [&](int axis) { return llvm::is_contained(frame, axis); });
  std::ranges::sort(batches, {}, [&](int axis) {
    return std::pair(!axes[axis].indices, axis);
  });

  Window window;
  DenseMap<AffineExpr, AffineExpr> dims;
  for (int axis : batches) {
    dims[getDim(axis)] = b.getAffineDimExpr(extents.size());
    window.origin.push_back(getOrigin(b, b.getUnknownLoc(), axis));
    extents.push_back(axes[axis].extent);
    if (axes[axis].indices)
      window.indices.push_back(axes[axis].indices);
  }
  for (int dim : {kRows, kColumns})
    if (frame[dim] != kNoAxis)
      dims[getDim(frame[dim])] = b.getAffineDimExpr(extents.size() + dim);
  addSides(b, frame, window, extents);
  for (AffineExpr &expr : exprs)
    expr = expr.replace(dims);
  for (const Bound &bound : bounds)
    window.mayBeEmpty |= getConstant(bound.limit).value_or(0) <= 0;

  window.view = b.getAttr<ViewAttr>(
      storage.buffer, storage.elementType, getLaunchMap(extents),
      getLaunchMap(Coordinates(extents.size(), b.getAffineConstantExpr(0))),
      getLaunchMap(storage.offset), getLaunchMap(extents.size(), exprs[0]),
      bounds.empty()
          ? AffineMap()
          : getLaunchMap(extents.size(), ArrayRef(exprs).drop_front()));
  return window;
}

/// Reads past a view's end give zeros. So where a bound only ends a dimension
/// that runs along a side of the tile, an axis that spans that dimension serves
/// as well: all parts of a split K together, say.
bool Space::absorb(const Bound &bound, Coordinates &place, Frame &frame) {
  for (int &side : frame) {
    if (side == kNoAxis || axes[side].isRagged() ||
        !bound.limit.isSymbolicOrConstant())
      continue;
    AffineExpr rest = simplify(bound.index - getDim(side));
    auto isAlong = [&](AffineExpr index) {
      return index.isFunctionOfDim(side);
    };
    auto isScalar = [&](int axis) {
      return !llvm::is_contained(frame, axis) && !axes[axis].indices;
    };
    auto isAhead = [&](const auto &term) {
      return !isa<AffineBinaryOpExpr>(term.first) &&
             sizes.getAlgebra().isNonNegative(term.second);
    };
    AffineExpr *index = llvm::find(place, bound.index);
    if (index == place.end() || llvm::count_if(place, isAlong) != 1 ||
        !llvm::all_of(getAxes(rest), isScalar) ||
        getDivisor(rest) % axes[side].step ||
        !llvm::all_of(splitTerms(rest), isAhead) ||
        (axes[side].origin && rest != 0))
      continue;
    Axis whole = axes[side];
    whole.extent = bound.limit;
    whole.start = whole.start + rest;
    whole.isOvershot = true;
    *index = getDim(side = addAxis(whole));
    return true;
  }
  return false;
}

/// How many values a quotient or a remainder of one axis takes, at most. Null
/// for any other expression.
static AffineExpr countValues(const Space &space, AffineExpr expr) {
  if (auto axis = dyn_cast<AffineDimExpr>(expr))
    return space[int(axis.getPosition())].extent;
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary || !isa<AffineConstantExpr>(binary.getRHS()))
    return {};
  AffineExpr count = countValues(space, binary.getLHS());
  if (count && expr.getKind() == AffineExprKind::FloorDiv)
    return count.ceilDiv(binary.getRHS());
  return count && expr.getKind() == AffineExprKind::Mod ? binary.getRHS()
                                                        : AffineExpr();
}

Window Space::getWindow(OpBuilder &b, const Storage &storage,
                        const Element &element, Frame frame, bool isForEngine,
                        int minor) {
  Coordinates place = storage.locate(element.at);
  Bounds bounds = element.bounds;
  if (Frame sides = frame; isForEngine && !bounds.empty()) {
    Coordinates absorbed = place;
    if (llvm::all_of(bounds, [&](const Bound &bound) {
          return absorb(bound, absorbed, sides);
        })) {
      std::tie(place, frame) = std::tie(absorbed, sides);
      bounds.clear();
    }
  }
  auto isIndexed = [&](int axis) { return bool(axes[axis].indices); };
  AffineExpr distance = simplify(storage.getDistance(place));
  if (!bounds.empty() || llvm::any_of(getAxes(distance), isIndexed))
    return getGeneralWindow(b, storage, distance, bounds, frame);
  if (isLinear(distance))
    return getStridedWindow(b, storage, distance, frame, minor);

  // Quotients of a batch alone are the same for the whole tile.
  auto isOfBatches = [&](AffineExpr index) {
    return !isLinear(index) && llvm::none_of(getAxes(index), [&](int axis) {
      return llvm::is_contained(frame, axis);
    });
  };
  for (auto [index, size] : llvm::zip(place, storage.sizes))
    if (isOfBatches(index))
      index = getPosition(addAxis({.extent = size, .start = index}));
  AffineExpr byBatches = simplify(storage.getDistance(place));
  // One may share a dimension with a side of the tile, as a head of V does in
  // the columns of its projection.
  if (isForEngine && !isLinear(byBatches)) {
    AffineExpr sum = b.getAffineConstantExpr(0);
    for (auto [atom, coefficient] : splitTerms(byBatches)) {
      AffineExpr count =
          isOfBatches(atom) && sizes.getAlgebra().isNonNegative(coefficient)
              ? countValues(*this, atom)
              : AffineExpr();
      sum = sum +
            coefficient *
                (count ? getPosition(addAxis({.extent = count, .start = atom}))
                       : atom);
    }
    byBatches = simplify(sum);
  }
  return isLinear(byBatches)
             ? getStridedWindow(b, storage, byBatches, frame, minor)
             : getGeneralWindow(b, storage, distance, {}, frame);
}

} // namespace heddle
