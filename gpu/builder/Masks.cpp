// TileBuilder: what a reduction or a product takes past the end of a ragged
// tile.
//
// A maximum takes -inf there. The powers of those same elements are then 0
// already, so that one mask serves a whole softmax.

#include "gpu/builder/TileBuilder.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

using Values = TileBuilder::Values;

/// The tile that a map only hands on, or else its own.
static Value skipCopies(Value tile) {
  Value element = MapOp::stepBack(tile);
  Value source = isa_and_present<BlockArgument>(element)
                     ? MapOp::stepBack(element)
                     : Value();
  return source ? source : tile;
}

/// Whether the op subtracts a row's shift, as `fuse_into` writes it: 0 in place
/// of -inf.
static bool subtractsShift(Operation *op) {
  Value shift =
      isa_and_present<arith::SubFOp>(op) ? op->getOperand(1) : Value();
  while (shift && !shift.getDefiningOp<arith::SelectOp>()) {
    auto spread = shift.getDefiningOp<BroadcastOp>();
    shift = spread ? spread.getSource() : MapOp::stepBack(shift);
  }
  auto choice = shift ? shift.getDefiningOp<arith::SelectOp>() : nullptr;
  auto test =
      choice ? choice.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
  return test && test.getPredicate() == arith::CmpFPredicate::OEQ &&
         test.getLhs() == choice.getFalseValue() &&
         matchPattern(test.getRhs(), m_NegInfFloat()) &&
         matchPattern(choice.getTrueValue(), m_AnyZeroFloat());
}

bool TileBuilder::isPowerOfMasked(Value value, int axis) const {
  bool isExponent = false;
  while (value) {
    if (auto known = infinitePastEnd.find(value);
        known != infinitePastEnd.end())
      return isExponent && known->second == axis;
    Operation *op = value.getDefiningOp();
    FloatAttr factor;
    bool scales = isa_and_present<arith::MulFOp>(op) &&
                  matchPattern(op->getOperand(1), m_Constant(&factor)) &&
                  factor.getValueAsDouble() > 0;
    bool raises = isa_and_present<math::Exp2Op>(op) && !isExponent;
    if (raises || (isExponent ? scales || subtractsShift(op)
                              : isa_and_present<arith::TruncFOp>(op)))
      value = op->getOperand(0);
    else
      value = MapOp::stepBack(value);
    isExponent |= raises;
  }
  return false;
}

Value TileBuilder::mask(Value tile, TypedAttr fill, Frame frame, int dim,
                        const Bounds &bounds, bool sharesInfinity) {
  bool isRagged = frame[dim] != kNoAxis && space[frame[dim]].isRagged();
  if (!isRagged && bounds.empty())
    return tile;
  auto number = dyn_cast<FloatAttr>(fill);
  if (number && number.getValue().isZero() && bounds.empty() &&
      isPowerOfMasked(tile, frame[dim]))
    return tile;
  Location loc = tile.getLoc();
  Value masked = createMap(
      loc, frame, fill.getType(), tile, listIndices({{}, {}, bounds}),
      [&](const Point &point, ValueRange x) -> Values {
        Value isInside =
            point.isInside(ArrayRef(dim).take_front(isRagged), bounds);
        return {arith::SelectOp::create(
            b, loc, isInside, x[0], arith::ConstantOp::create(b, loc, fill))};
      })[0];
  if (!sharesInfinity || !bounds.empty())
    return masked;
  // What lies past the end matters to nothing else, so later ops may as well
  // read these values.
  Value source = skipCopies(tile);
  for (Built &earlier : built)
    if (earlier.tile == source && earlier.frame == frame)
      earlier.tile = masked;
  infinitePastEnd[masked] = frame[dim];
  return masked;
}

} // namespace heddle
