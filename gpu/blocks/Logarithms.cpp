// The logarithms, and the inverse hyperbolic functions.

#include "gpu/blocks/FloatFunctions.h"

#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;

namespace heddle::tile {

using enum arith::CmpFPredicate;
using std::numbers::ln2, std::numbers::log10e, std::numbers::log2e;

/// `scale * ln x`, if `x` is positive and finite.
///
/// x is 2^n * (1 + f), with 1 + f from √½ to √2. With s = f / (2 + f),
/// ln(1 + f) = 2s + 2s^3/3 + 2s^5/5 + ..., and 2s = f - s * f. So the quotient
/// enters only terms that are small beside f, and may be approximate.
static Value takeLogarithm(FloatBuilder &b, Value x, double scale) {
  bool isF32 = b.type.isF32();
  Value isSubnormal = isF32 ? b.compare(OLT, x, 0x1p-126) : Value();
  Value bits = b.toBits(isF32 ? b.select(isSubnormal, b.mul(x, 0x1p24), x) : x);
  Value fractionBits = b.getInteger(bits, b.type.getFPMantissaWidth() - 1);
  Value least = b.toBits(b.get(std::numbers::sqrt2 / 2));
  Value exponent = arith::ShRSIOp::create(
      b, arith::SubIOp::create(b, bits, least), fractionBits);
  Value reduced = arith::SubIOp::create(
      b, bits, arith::ShLIOp::create(b, exponent, fractionBits));
  Value twos = arith::SIToFPOp::create(b, b.type, exponent);
  if (isF32)
    twos = b.select(isSubnormal, b.sub(twos, 24.0), twos);

  Value f = b.sub(b.fromBits(reduced), 1.0), divisor = b.add(f, 2.0);
  Value s =
      isF32 ? b.mul(f, b.approximateReciprocal(divisor)) : b.div(f, divisor);
  Value square = b.mul(s, s);
  Value series = b.sumSeries(
      isF32 ? 4 : 7, [](int k) { return 2.0 / (2 * k + 3); }, square);
  Value rest = b.fma(s, b.fma(series, square, b.neg(f)), f);
  return b.fma(twos, ln2 * scale, scale == 1 ? rest : b.mul(rest, scale));
}

/// `y`, or what C gives where `x` is not positive and finite.
static Value addSpecialValues(FloatBuilder &b, Value x, Value y) {
  Value special = b.select(b.compare(OEQ, x, 0.0), -HUGE_VAL, double(NAN));
  y = b.select(b.compare(OLT, x, HUGE_VAL), y, x);
  return b.select(b.compare(OGT, x, 0.0), y, special);
}

Value buildLog(FloatBuilder &b, Value x) {
  return addSpecialValues(b, x, takeLogarithm(b, x, 1));
}

/// Adds back what the rounding of 1 + x has lost.
static Value expandLog1p(FloatBuilder &b, Value x) {
  Value sum = b.add(x, 1.0);
  Value lost = b.sub(x, b.sub(sum, 1.0));
  Value result =
      b.fma(lost, b.approximateReciprocal(sum), takeLogarithm(b, sum, 1));
  return addSpecialValues(b, sum, b.copySign(result, x));
}

/// For an odd function with a slope of 1 at 0, whose formula cancels there.
static Value mirror(FloatBuilder &b, Value x, Value ofMagnitude) {
  return b.select(b.compare(OLT, b.abs(x), 0x1p-13), x,
                  b.copySign(ofMagnitude, x));
}

static Value expandAsinh(FloatBuilder &b, Value x) {
  return mirror(b, x, buildLog(b, b.add(b.abs(x), b.sqrt(b.fma(x, x, 1.0)))));
}

static Value expandAcosh(FloatBuilder &b, Value x) {
  Value below = b.sqrt(b.sub(x, 1.0));
  return buildLog(b, b.fma(below, b.sqrt(b.add(x, 1.0)), x));
}

static Value expandAtanh(FloatBuilder &b, Value x) {
  Value magnitude = b.abs(x), above = b.add(1.0, magnitude);
  Value ratio = b.div(above, b.sub(1.0, magnitude));
  return mirror(b, x, b.mul(buildLog(b, ratio), 0.5));
}

Value expandLogarithm(Operation *op) {
  Value x = op->getOperand(0);
  if (!x.getType().isF32())
    return {};
  FloatBuilder b(op, x.getType());
  auto scale = [&](double factor) {
    return addSpecialValues(b, x, takeLogarithm(b, x, factor));
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::LogOp) { return scale(1); })
      .Case([&](math::Log2Op) { return scale(log2e); })
      .Case([&](math::Log10Op) { return scale(log10e); })
      .Case([&](math::Log1pOp) { return expandLog1p(b, x); })
      .Case([&](math::AsinhOp) { return b.inF64(x, expandAsinh); })
      .Case([&](math::AcoshOp) { return b.inF64(x, expandAcosh); })
      .Case([&](math::AtanhOp) { return b.inF64(x, expandAtanh); })
      .Default(Value());
}

} // namespace heddle::tile
