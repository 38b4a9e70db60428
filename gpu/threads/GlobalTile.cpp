#include "gpu/threads/GlobalTile.h"

#include <numeric>

using namespace mlir;

namespace heddle::tile {

GlobalTile::GlobalTile(ThreadBuilder &b, ViewAttr view, ValueRange origin,
                       ArrayRef<bool> inBounds, const Layout &layout)
    : b(b), view(view) {
  int minor = view.getMinorDim();
  runLength = std::gcd(layout.getRunLength(minor), view.getRunAlignment());
  if (!inBounds[minor])
    runLength =
        std::gcd(runLength, view.getTileSize(minor).getLargestKnownDivisor());

  SmallVector<Value> position = origin;
  Place inTile = b.getOrigin(layout);
  for (int dim : {kRows, kColumns}) {
    Value &index = position[view.getRank() - 2 + dim];
    index = b.apply(b.dim(0) + b.dim(1), {index, inTile[dim]});
    if (!inBounds[dim])
      remaining[dim] =
          arith::SubIOp::create(b, b.apply(view.getTileSize(dim)), index);
  }

  AffineExpr sum = b.getAffineConstantExpr(0);
  for (auto [dim, stride] : llvm::enumerate(view.getStrides().getResults()))
    sum = sum + b.dim(dim) * stride;
  first = b.advance(b.getGlobalPointer(view.getBuffer()), view.getElementType(),
                    b.apply(view.getOffset().getResult(0)));
  start = b.advance(first, view.getElementType(), b.apply(sum, position));
}

Value GlobalTile::getAddress(Coord offset) {
  return b.advance(start, view.getElementType(),
                   b.apply(view.getTileStride(kRows) * offset[kRows] +
                           view.getTileStride(kColumns) * offset[kColumns]));
}

Value GlobalTile::isInside(Coord offset) {
  Value inside;
  for (int dim : {kRows, kColumns})
    if (remaining[dim])
      inside = b.both(inside, b.isLess(b.index(offset[dim]), remaining[dim]));
  return inside;
}

Value GlobalTile::getRemaining(Coord offset, int dim) {
  return arith::SubIOp::create(b, remaining[dim], b.index(offset[dim]));
}

} // namespace heddle::tile
