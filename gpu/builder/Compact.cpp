// Space: the few stored elements that a tile of a packed tensor reads.
//
// A position along a side is `T * o + i`, for the tile `o` and the place `i`
// in it. Each index then falls into a part that the whole tile shares, and one
// that each element adds. With 128 weights along K in a tile:
//
//     index               common          own             tile that is read
//     k floordiv 2        64 * o          i floordiv 2    64 bytes
//     k floordiv 32       4 * o           i floordiv 32   4 scales
//     k floordiv 256      o floordiv 2    0               1 scale
//     k mod 2048          128 * (o % 16)  i               128 bytes
//
// The common part is where that tile starts, and the own part says how to read
// it.

#include "gpu/analysis/Polynomial.h"
#include "gpu/builder/Space.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

/// The own parts are functions of the dimensions 0 and 1, for the row and the
/// column.
std::optional<Space::Parts> Space::separate(AffineExpr index, Frame frame) {
  AffineExpr zero = getAffineConstantExpr(0, index.getContext());
  Frame places = {kNoAxis, kNoAxis};
  for (int dim : {kRows, kColumns}) {
    int side = frame[dim];
    if (side == kNoAxis || !index.isFunctionOfDim(side))
      continue;
    int64_t step = axes[side].step;
    int tile = getAxis(getDim(side).floorDiv(step),
                       axes[side].extent.ceilDiv(step), 1, frame);
    places[dim] = addAxis({zero + step});
    index = index.replace(getDim(side),
                          getPosition(tile) * step + getPosition(places[dim]));
  }
  Parts parts = {zero, {zero, zero}};
  for (auto [atom, coefficient] : splitTerms(simplify(index))) {
    SmallVector<int> used = getAxes(atom);
    const int *place = llvm::find_if(
        places, [&](int axis) { return llvm::is_contained(used, axis); });
    if (llvm::any_of(used, [&](int axis) { return axes[axis].indices; }) ||
        (place != places.end() && used.size() > 1))
      return std::nullopt;
    if (place == places.end()) {
      parts.common = parts.common + atom * coefficient;
      continue;
    }
    int64_t dim = place - places.begin();
    parts.own[dim] =
        parts.own[dim] +
        atom.replace(getDim(*place), getAffineDimExpr(dim, zero.getContext())) *
            coefficient;
  }
  return parts;
}

AffineExpr Space::getCommon(AffineExpr expr, Frame frame) {
  std::optional<Parts> parts = separate(expr, frame);
  return parts && parts->own[kRows] == 0 && parts->own[kColumns] == 0
             ? parts->common
             : AffineExpr();
}

/// Makes one dimension of those that lie next to each other, and that one side
/// of the tile goes along, as the groups and the places in a group.
void Space::joinSharedDims(Storage &storage, Coordinates &place, Frame frame) {
  auto sharesSide = [&](AffineExpr outer, AffineExpr inner) {
    return llvm::any_of(frame, [&](int side) {
      Frame along = {side, kNoAxis};
      return !getCommon(outer, along) && !getCommon(inner, along);
    });
  };
  for (size_t dim = place.size(); dim-- > 1;) {
    AffineExpr size = storage.sizes[dim];
    bool continues =
        simplify(storage.strides[dim - 1] - storage.strides[dim] * size) == 0;
    if (!continues || !sharesSide(place[dim - 1], place[dim]))
      continue;
    place[dim] = simplify(place[dim - 1] * size + place[dim]);
    storage.sizes[dim] = storage.sizes[dim - 1] * size;
    for (Coordinates *list : {&place, &storage.sizes, &storage.strides})
      list->erase(list->begin() + dim - 1);
  }
}

/// An axis whose tiles start within its extent, wherever `start` points.
int Space::addClampedAxis(OpBuilder &b, AffineExpr start, AffineExpr extent,
                          int64_t step) {
  Location loc = b.getUnknownLoc();
  Value origin = b.createOrFold<arith::MinUIOp>(
      loc, materialize(b, loc, start),
      materialize(b, loc, (extent - 1).floorDiv(step) * step));
  return addAxis({.extent = extent,
                  .step = step,
                  .origin = origin,
                  .mayBeEmpty = step > 1 && !getConstant(extent)});
}

std::optional<Compact> Space::compact(OpBuilder &b, Storage storage,
                                      const Element &element, Frame frame) {
  Coordinates place = storage.locate(element.at);
  storage.arrangement = {};
  joinSharedDims(storage, place, frame);

  // A side that no index divides needs nothing new.
  Frame divided = {kNoAxis, kNoAxis};
  for (AffineExpr index : place)
    for (auto [atom, coefficient] : splitTerms(index))
      for (int dim : {kRows, kColumns})
        if (frame[dim] != kNoAxis && isa<AffineBinaryOpExpr>(atom) &&
            atom.isFunctionOfDim(frame[dim]))
          divided[dim] = frame[dim];
  auto goesAlong = [&](AffineExpr index, Frame sides) {
    return llvm::any_of(getAxes(index), [&](int axis) {
      return llvm::is_contained(sides, axis);
    });
  };
  Bounds bounds = llvm::filter_to_vector<1>(element.bounds, [&](Bound bound) {
    return !goesAlong(bound.index, divided);
  });
  bool losesBounds = bounds.size() < element.bounds.size();

  Frame sides = frame;
  Coordinates positions = {b.getAffineDimExpr(kRows),
                           b.getAffineDimExpr(kColumns)};
  for (int dim : {kRows, kColumns}) {
    if (divided[dim] != kNoAxis) {
      sides[dim] = kNoAxis;
      positions[dim] = b.getAffineConstantExpr(0);
    }
  }
  for (auto [index, size] : llvm::zip(place, storage.sizes)) {
    if (!goesAlong(index, divided))
      continue;
    std::optional<Parts> parts = separate(index, frame);
    if (!parts || (losesBounds && !getConstant(size)))
      return std::nullopt;
    int dim = parts->own[kRows] == 0 ? kColumns : kRows;
    if (parts->own[dim] == 0) {
      index = getPosition(addClampedAxis(b, parts->common, size, 1));
      continue;
    }
    if (parts->own[1 - dim] != 0 || sides[dim] != kNoAxis)
      return std::nullopt;
    int64_t step = axes[frame[dim]].step;
    auto [least, most] = std::ranges::minmax(tabulate(parts->own[dim], step));
    if (least < 0 || most >= step ||
        (parts->common != 0 && getDivisor(parts->common) % (most + 1)))
      return std::nullopt;
    sides[dim] = addClampedAxis(b, parts->common, size, most + 1);
    positions[dim] = parts->own[dim];
    index = getPosition(sides[dim]);
  }
  return Compact{storage,
                 {element.tensor, place, bounds},
                 sides,
                 AffineMap::get(2, 0, positions, b.getContext())};
}

} // namespace heddle
