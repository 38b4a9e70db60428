// TileBuilder: paddings and concatenations. Each piece is read for the whole
// tile, under a mask, and laid over what is there. So these ops need no kernel
// of their own.

#include "gpu/builder/TileBuilder.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

using Values = TileBuilder::Values;

/// The piece's first bounds are those of the whole. With nothing `under` it, it
/// is the base. `read` is the same element wherever the bounds hold.
Value TileBuilder::layOver(const Element &piece, const Element &read,
                           size_t sharedBounds, Value under, Frame frame) {
  Value tile = buildIndirect(read, frame);
  if (!tile || !under)
    return tile ? broadcast(b, tile, space.getShape(frame)) : tile;
  Location loc = piece.tensor.getLoc();
  Bounds own(ArrayRef(piece.bounds).drop_front(sharedBounds));
  return createMap(loc, frame, getElementTypeOrSelf(tile), {tile, under},
                   listIndices({{}, {}, own}),
                   [&](const Point &point, ValueRange x) -> Values {
                     return {arith::SelectOp::create(
                         b, loc, point.isInside({}, own), x[0], x[1])};
                   })[0];
}

static bool isEmpty(Value tensor) {
  return llvm::is_contained(cast<ShapedType>(tensor.getType()).getShape(), 0);
}

Value TileBuilder::buildPadding(tensor::PadOp op, const Element &result,
                                Frame frame) {
  // A masked load gives zeros by itself.
  if (Element source = space.traceThroughZeros(result);
      source.tensor != result.tensor && !isComputed(source.tensor) &&
      !isUnpacking(frame))
    return load(source, frame);
  Value padding = op.getConstantPaddingValue();
  std::optional<Element> piece = space.enterPadding(result);
  if (!padding || !piece) {
    emitError(op.getLoc()) << "cannot compile " << op->getName()
                           << " for a GPU, unless it pads with one value, and "
                              "by amounts that are known at launch";
    return {};
  }
  Value scalar = importScalar(padding);
  if (!scalar)
    return {};
  Value base = createMap(
      op.getLoc(), frame, scalar.getType(), {}, {},
      [&](const Point &, ValueRange) -> Values { return {scalar}; })[0];
  return isEmpty(op.getSource())
             ? base
             : layOver(*piece, *piece, result.bounds.size(), base, frame);
}

Value TileBuilder::buildConcatenation(tensor::ConcatOp op,
                                      const Element &result, Frame frame) {
  Coordinates starts(result.at.size());
  AffineExpr &start = starts[op.getDim()] = b.getAffineConstantExpr(0);
  Value tile;
  for (Value input :
       llvm::make_filter_range(op.getInputs(), std::not_fn(isEmpty))) {
    AffineExpr size = program.getSizes().getShape(input)[op.getDim()];
    if (!size) {
      emitError(op.getLoc())
          << "the sizes of these pieces are not known at launch";
      return {};
    }
    Element piece = *space.enterPiece(result, input, starts), read = piece;
    // Pieces of one size, such as the two halves of some bytes, are read at the
    // same places, and so share their loads.
    if (isUnpacking(frame) && getConstant(size) &&
        llvm::all_equal(op.getInputs().getTypes())) {
      read.at[op.getDim()] = space.simplify(result.at[op.getDim()] % size);
      read.bounds = result.bounds;
    }
    tile = layOver(piece, read, result.bounds.size(), tile, frame);
    if (!tile)
      return {};
    start = start + size;
  }
  return tile ? tile
              : splat(op.getLoc(), b.getZeroAttr(op.getType().getElementType()),
                      frame);
}

} // namespace heddle
