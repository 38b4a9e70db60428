#include "gpu/threads/GlobalTile.h"

#include "gpu/threads/Addresses.h"

#include <numeric>

using namespace mlir;

namespace heddle::tile {

GlobalTile::GlobalTile(ThreadBuilder &b, WindowOp window, const Layout &layout)
    : b(b), window(window), view(window.getView()), layout(layout) {
  locate(b.getOrigin(layout));
}

GlobalTile::GlobalTile(ThreadBuilder &b, WindowOp window, Position origin)
    : b(b), window(window), view(window.getView()), layout({}, {}) {
  locate(origin);
}

GlobalTile::GlobalTile(ThreadBuilder &b, LoadOp load)
    : b(b), window(load.getWindow()), view(window.getView()),
      layout(getLayout(load.getType())) {
  for (Value tile : load.getIndices())
    indices.emplace_back(getTileShape(tile), b.unpackByOffset(tile));
  locate(b.getOrigin(layout), load.getOrigin());
}

void GlobalTile::locate(Position inTile, ValueRange part) {
  ArrayRef<bool> inBounds = window.getInBounds();
  int minor = view.getMinorDim();
  runLength = std::gcd(layout.getRunLength(minor), view.getRunAlignment());
  if (!inBounds[minor])
    runLength =
        std::gcd(runLength, view.getTileSize(minor).getLargestKnownDivisor());
  for (Coord shape : llvm::make_first_range(indices))
    runLength = shape[minor] == 1 ? runLength : 1;

  position = window.getOrigin();
  for (int dim : {kRows, kColumns}) {
    Value &index = position[view.getRank() - 2 + dim];
    if (!part.empty())
      index = b.apply(b.dim(0) + b.dim(1), {index, part[dim]});
    index = b.apply(b.dim(0) + b.dim(1), {index, inTile[dim]});
    if (!inBounds[dim])
      remaining[dim] =
          arith::SubIOp::create(b, b.apply(view.getTileSize(dim)), index);
  }
  first = b.advance(b.getGlobalPointer(view.getBuffer()), view.getElementType(),
                    b.apply(view.getOffset().getResult(0)));
  if (view.isStrided() && indices.empty())
    start = b.advance(first, view.getElementType(),
                      b.apply(view.getAddress(), position));
}

Value GlobalTile::evaluate(AffineExpr expr, Coord offset) {
  SmallVector<Value> at = position;
  for (auto [index, tile] : llvm::zip(at, indices)) {
    auto &[shape, held] = tile;
    index = held.at(
        {offset[kRows] % shape[kRows], offset[kColumns] % shape[kColumns]});
  }
  for (auto [index, by] : llvm::zip(MutableArrayRef(at).take_back(2), offset))
    index = b.apply(b.dim(0) + by, index);
  return evaluateSeparately(b, expr, at);
}

Value GlobalTile::getAddress(Coord offset) {
  if (!start)
    return b.advance(first, view.getElementType(),
                     evaluate(view.getAddress(), offset));
  return b.advance(start, view.getElementType(),
                   b.apply(view.getTileStride(kRows) * offset[kRows] +
                           view.getTileStride(kColumns) * offset[kColumns]));
}

Value GlobalTile::isInside(Coord offset) {
  Value inside;
  for (int dim : {kRows, kColumns})
    if (remaining[dim])
      inside = b.both(inside, b.isLess(b.index(offset[dim]), remaining[dim]));
  AffineMap bounds = view.getBounds();
  for (unsigned i = 0; bounds && i < bounds.getNumResults(); i += 2) {
    Value index = evaluate(bounds.getResult(i), offset);
    Value limit = evaluate(bounds.getResult(i + 1), offset);
    // As an unsigned number, a negative index is too large.
    inside = b.both(inside, arith::CmpIOp::create(b, arith::CmpIPredicate::ult,
                                                  index, limit));
  }
  return inside;
}

Value GlobalTile::getRemaining(Coord offset, int dim) {
  return arith::SubIOp::create(b, remaining[dim], b.index(offset[dim]));
}

} // namespace heddle::tile
