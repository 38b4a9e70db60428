// TileBuilder: a step of a product whose instruction applies its scales.
//
// Each operand gets an axis of its own along K, with a position for each byte
// or for each scale. With k = 2 * h, the element (m, k) of a tensor of f4E2M1FN
// is the byte (m, h), and with k = 32 * g, the scale (m, k floordiv 32) is (m,
// g). From there on they are tiles like any other.

#include "gpu/analysis/Limits.h"
#include "gpu/builder/Packing.h"
#include "gpu/builder/TileBuilder.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

TileBuilder::Step TileBuilder::coarsen(const Step &k, int64_t factor,
                                       Location loc) {
  if (factor == 1)
    return k;
  Axis axis = space[k.axis];
  axis.extent = axis.extent.ceilDiv(factor);
  axis.step /= factor;
  if (axis.start)
    axis.start = space.simplify(axis.start.floorDiv(factor));
  if (axis.origin)
    axis.origin = tile::materialize(
        b, loc, b.getAffineDimExpr(0).floorDiv(factor), axis.origin);
  Step coarse = k;
  coarse.axis = space.addAxis(axis);
  auto rename = [&](AffineExpr &expr) {
    expr = expr.replace(space.getPosition(k.axis),
                        space.getPosition(coarse.axis) * factor);
  };
  rename(coarse.index);
  for (Bound &bound : coarse.bounds)
    rename(bound.index);
  return coarse;
}

std::optional<Element> TileBuilder::findByte(const Element &element) {
  Element source = space.traceThroughZeros(element);
  Value bytes = getPackedBytes(source.tensor);
  if (!bytes)
    return std::nullopt;
  auto [position, shift] =
      locatePacked(source.at, program.getSizes().getShape(source.tensor),
                   source.tensor.getType());
  if (space.simplify(shift) != 0)
    return std::nullopt;
  for (AffineExpr &index : position)
    index = space.simplify(index);
  return Element{bytes, position, source.bounds};
}

Value TileBuilder::buildMicroscaledStep(const Contraction &contraction,
                                        const Instance &instance, const Step &k,
                                        const MmaShape &shape,
                                        Value accumulator) {
  linalg::LinalgOp op = contraction.op;
  Location loc = op.getLoc();
  auto choice = getChoice<MmaChoiceAttr>(op);
  if (failed(
          report(choice ? Location(choice.getStep()) : blame(op->getParentOp()),
                 planAccumulator(choice, shape, *Target::of(op)).takeError())))
    return {};
  auto getElement = [&](OpOperand &operand, const Step &along) {
    Coordinates loops = instance.loops;
    loops[contraction.reductionLoop] = along.index;
    Element element = space.dropIdleBounds(
        space.getOperandElement(operand, loops, instance.bounds));
    element.bounds.append(along.bounds);
    return element;
  };

  bool isPacked = shape.a.isFloat(4);
  Step bytes = coarsen(k, isPacked ? 2 : 1, loc),
       groups = coarsen(k, shape.group, loc);
  Value operands[2], scales[2];
  for (int side : {kRows, kColumns}) {
    OpOperand &input = op->getOpOperand(side);
    Frame frame = instance.frame;
    frame[1 - side] = bytes.axis;
    operands[side] = buildOperand(getElement(input, bytes), frame,
                                  /*kDim=*/1 - side, choice);

    // `swap_operands` leaves the scales in their order.
    OpOperand &own =
        *llvm::find_if(contraction.getScales(), [&](OpOperand &scale) {
          return op.getMatchingIndexingMap(&scale) ==
                 op.getMatchingIndexingMap(&input);
        });
    Element scale = getElement(own, groups);
    frame = {instance.frame[side], groups.axis};
    Value tile = operands[side] ? build(scale, frame) : Value();
    if (!tile)
      return {};
    tile = createMap(
        loc, frame, b.getI8Type(), tile, {},
        [&](const Point &, ValueRange x) -> Values {
          return {arith::BitcastOp::create(b, loc, b.getI8Type(), x[0])};
        })[0];
    // Past the end of K, a NaN would spoil the zeros that it scales.
    scales[side] = broadcast(
        b, mask(tile, b.getI8IntegerAttr(0), frame, kColumns, scale.bounds),
        space.getShape(frame));
  }
  return MmaOp::create(b, loc, operands[0], operands[1], accumulator,
                       ValueRange(ArrayRef(scales)), choice,
                       /*is_unsigned=*/false, /*async=*/false,
                       TypeAttr::get(shape.scale), isPacked);
}

} // namespace heddle
