// Powers and roots.

#include "gpu/blocks/FloatFunctions.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle::tile {

using enum arith::CmpFPredicate;

static std::optional<double> matchNumber(Value value) {
  if (APFloat real(0.0); matchPattern(value, m_ConstantFloat(&real)))
    return real.convertToDouble();
  if (APInt whole; matchPattern(value, m_ConstantInt(&whole)))
    return whole.signedRoundToDouble();
  return std::nullopt;
}

/// Null unless the power takes so few roundings that they stay within 4 ulps.
static Value raiseToConstant(FloatBuilder &b, Value x, double y) {
  if (y == 0)
    return b.get(1.0);
  if (std::fabs(y) == 0.5) {
    // Unlike a root, a power takes -0 and -inf.
    Value root =
        b.select(b.compare(OEQ, x, -HUGE_VAL), HUGE_VAL, b.abs(b.sqrt(x)));
    return y > 0 ? root : b.div(1.0, root);
  }
  if (y != std::floor(y) || y < -2 || y > 4)
    return {};
  Value factor = y > 0 ? x : b.div(1.0, x), power = factor;
  for (int i = 1; i < std::fabs(y); ++i)
    power = b.mul(power, factor);
  return power;
}

/// e^(y ln |x|), with the special values of C's `pow`. `exponent` is a float or
/// an integer.
static Value raise(FloatBuilder &b, Value x, Value exponent) {
  auto isWhole = [&](Value value) {
    return b.compare(OEQ, b.make<math::FloorOp>(value), value);
  };
  Value y = b.convert(exponent, b.type), isOdd;
  if (isa<FloatType>(exponent.getType())) {
    isOdd = arith::XOrIOp::create(b, isWhole(y), isWhole(b.mul(y, 0.5)));
  } else {
    Value one = b.getInteger(exponent, 1);
    isOdd = arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                                  arith::AndIOp::create(b, exponent, one), one);
  }
  // The product is a NaN for 0 times infinity too, where the power is 1.
  Value product = b.mul(y, buildLog(b, b.abs(x)));
  Value power =
      b.select(b.compare(ORD, product, product), buildExp(b, product), 1.0);
  power = b.select(isOdd, b.copySign(power, x), power);

  Value isComplex = arith::AndIOp::create(b, b.compare(OLT, x, 0.0),
                                          b.compare(OGT, x, -HUGE_VAL));
  power = b.select(isWhole(y), power, b.select(isComplex, double(NAN), power));
  power = b.select(b.compare(UNO, x, y), double(NAN), power);
  Value isOne =
      arith::OrIOp::create(b, b.compare(OEQ, y, 0.0), b.compare(OEQ, x, 1.0));
  return b.select(isOne, 1.0, power);
}

static Value expandCubeRoot(FloatBuilder &b, Value x) {
  Value root = buildExp(b, b.mul(buildLog(b, b.abs(x)), 1.0 / 3));
  return b.keepNaN(x, b.copySign(root, x));
}

static Value expandRsqrt(FloatBuilder &b, Value x) {
  Value isSubnormal = b.compare(OLT, x, 0x1p-126);
  Value root =
      b.approximate<math::RsqrtOp>(b.select(isSubnormal, b.mul(x, 0x1p24), x));
  return b.select(isSubnormal, b.mul(root, 0x1p12), root);
}

Value expandPower(Operation *op) {
  Value x = op->getOperand(0), y = op->getOperands().back();
  if (!isa<FloatType>(x.getType()))
    return {};
  FloatBuilder b(op, x.getType());
  if (std::optional<double> constant = matchNumber(y);
      constant && isa<math::PowFOp, math::FPowIOp>(op))
    if (Value power = raiseToConstant(b, x, *constant))
      return power;
  if (!x.getType().isF32())
    return {};
  return TypeSwitch<Operation *, Value>(op)
      .Case<math::PowFOp, math::FPowIOp>([&](auto) {
        return b.inF64(
            x, [&](FloatBuilder &b, Value x) { return raise(b, x, y); });
      })
      .Case([&](math::CbrtOp) { return b.inF64(x, expandCubeRoot); })
      .Case([&](math::RsqrtOp) {
        return allowsApproximation(op) ? b.approximate<math::RsqrtOp>(x)
                                       : expandRsqrt(b, x);
      })
      .Default(Value());
}

} // namespace heddle::tile
