// Quotients and remainders of floats.
//
// ptxas gives each division a branch of its own, to a slow path for extreme
// numbers. Nothing is scheduled across a branch, so an epilogue would work on
// one element at a time. Here extreme numbers are scaled instead, and all take
// the fast path. LLVM's division for AMD has no branch, and stays.

#include "gpu/blocks/FloatFunctions.h"

#include "mlir/IR/Matchers.h"

#include <cfloat>

using namespace mlir;

namespace heddle::tile {

using enum arith::CmpFPredicate;

/// Adds what the remainder says that `quotient` lacks. That makes a NaN of an
/// infinity and loses a zero's sign, so those are taken from `rough`.
static Value correct(FloatBuilder &b, Value lhs, Value rhs, Value inverse,
                     Value quotient, Value rough) {
  Value better = b.fma(b.fma(b.neg(rhs), quotient, lhs), inverse, quotient);
  return b.select(b.compare(ONE, better, 0.0), better, rough);
}

/// The nearest f32, unless the dividend or the quotient is below 2^-100.
static Value divideByInverse(FloatBuilder &b, Value lhs, Value rhs,
                             Value inverse) {
  Value quotient = b.mul(lhs, inverse);
  return correct(b, lhs, rhs, inverse, quotient, quotient);
}

/// Scales both by one power of two. Unless the quotient rounds to zero or to
/// infinity, the divisor and its inverse are then normal, and a remainder does
/// not underflow.
static void scale(FloatBuilder &b, Value &lhs, Value &rhs) {
  Value lhsMagnitude = b.abs(lhs);
  Value larger = b.make<arith::MaxNumFOp>(lhsMagnitude, b.abs(rhs));
  Value factor = b.select(b.compare(OLT, larger, 0x1p60), 0x1p64, 0.25);
  lhs = b.mul(lhs, factor);
  rhs = b.mul(rhs, factor);
}

/// The arithmetic of ptxas's fast path: a step of Newton's for the inverse, and
/// one for the quotient, whose estimate must not overflow before it does.
static Value divideExactly(FloatBuilder &b, Value lhs, Value rhs) {
  Value rough = b.approximateReciprocal(rhs);
  Value inverse = b.fma(rough, b.fma(b.neg(rhs), rough, 1.0), rough);
  Value quotient = b.clamp(b.mul(lhs, inverse), -FLT_MAX, FLT_MAX);
  return correct(b, lhs, rhs, inverse, quotient, b.mul(lhs, rough));
}

/// The `e` of a sigmoid's divisor, `1 + e`, or null.
static Value matchSigmoid(Value divisor) {
  auto sum = divisor.getDefiningOp<arith::AddFOp>();
  for (int position = 0; sum && position < 2; ++position)
    if (sum->getOperand(position).getDefiningOp<math::ExpOp>() &&
        matchPattern(sum->getOperand(1 - position), m_OneFloat()))
      return sum->getOperand(position);
  return {};
}

Value expandDivision(arith::DivFOp op, const Target &target) {
  auto type = dyn_cast<FloatType>(op.getType());
  if (!type || type.getWidth() > 32)
    return {};
  FloatBuilder b(op, Float32Type::get(op.getContext()));

  // The exponential is already off by more than a correction would gain. A
  // quarter of the divisor has an inverse that is not subnormal.
  if (Value power = matchSigmoid(op.getRhs()); power && type.isF32())
    return b.mul(
        op.getLhs(),
        b.mul(b.approximateReciprocal(b.fma(power, 0.25, 0.25)), 0.25));

  APFloat constant(0.0);
  bool isConstant = matchPattern(op.getRhs(), m_ConstantFloat(&constant));
  bool isRough = allowsApproximation(op);
  // LLVM multiplies by an exact inverse.
  if (!isRough && (target.vendor != Vendor::NVIDIA ||
                   (isConstant && constant.getExactInverse(nullptr))))
    return {};

  Value lhs = b.convert(op.getLhs(), b.getF32Type());
  Value rhs = b.convert(op.getRhs(), b.getF32Type());
  if (isRough)
    return b.convert(b.mul(lhs, b.approximateReciprocal(rhs)), type);
  if (double divisor = constant.convertToDouble();
      type.isF32() && std::fabs(divisor) >= 1 && std::fabs(divisor) < 0x1p100)
    return divideByInverse(b, lhs, rhs, b.get(1 / float(divisor)));
  // No f16 is extreme, and a result of 16 bits needs no better inverse.
  if (!type.isF16())
    scale(b, lhs, rhs);
  if (type.isF32())
    return divideExactly(b, lhs, rhs);
  return b.convert(divideByInverse(b, lhs, rhs, b.approximateReciprocal(rhs)),
                   type);
}

/// Long division, a bit of the quotient at a time. Each subtraction is of two
/// numbers within a factor of 2, and so is exact.
Value expandRemainder(arith::RemFOp op) {
  Type type =
      op.getType().isF64() ? op.getType() : Float32Type::get(op.getContext());
  FloatBuilder b(op, type);
  Value lhs = b.convert(op.getLhs(), type);
  Value divisor = b.abs(b.convert(op.getRhs(), type)), dividend = b.abs(lhs);
  // A NaN passes both loops by.
  Value isFinite = b.compare(OLT, dividend, HUGE_VAL);
  dividend =
      b.select(arith::AndIOp::create(b, isFinite, b.compare(OGT, divisor, 0.0)),
               dividend, double(NAN));

  Value multiple = b.repeat(
      divisor,
      [&](ValueRange x) { return b.compare(OLE, b.mul(x[0], 2.0), dividend); },
      [&](ValueRange x) { return SmallVector{b.mul(x[0], 2.0)}; })[0];
  Value remainder = b.repeat(
      {dividend, multiple},
      [&](ValueRange x) { return b.compare(OGE, x[0], divisor); },
      [&](ValueRange x) {
        Value fits = b.compare(OGE, x[0], x[1]);
        return SmallVector{b.select(fits, b.sub(x[0], x[1]), x[0]),
                           b.mul(x[1], 0.5)};
      })[0];
  return b.convert(b.copySign(remainder, lhs), op.getType());
}

} // namespace heddle::tile
