// The circular functions, and their inverses.

#include "gpu/blocks/FloatFunctions.h"

#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;

namespace heddle::tile {

using enum arith::CmpFPredicate;
using std::numbers::pi;

namespace {

/// An angle, as whole quarter turns and a rest of about an eighth at most.
struct Angle {
  /// An integer, of which the last two bits count.
  Value quarters;
  Value rest;
};

} // namespace

/// 53 bits of the fraction of 2/π, after the first `skipped`.
static double getBitsOfTwoOverPi(unsigned skipped) {
  static const APInt kFraction(
      256, "a2f9836e4e441529fc2757d1f534ddc0db6295993c439041fe5163abdebbc561",
      /*radix=*/16);
  return std::ldexp(double(kFraction.extractBitsAsZExtValue(53, 203 - skipped)),
                    -53 - int(skipped));
}

/// Payne and Hanek's reduction of an f32, which `x` holds as an f64. An f32 of
/// 2^k or more is a multiple of 2^(k - 23), so the first k - 25 bits of 2/π add
/// only whole turns. Without them, two f64 hold the product to the last bit
/// that any f32 needs.
static Angle reduce(FloatBuilder &b, Value x) {
  constexpr int kWindow = 22;
  Value high = b.get(getBitsOfTwoOverPi(0));
  Value low = b.get(getBitsOfTwoOverPi(53));
  for (int skipped = kWindow; skipped + 25 < 128; skipped += kWindow) {
    Value isPast = b.compare(OGE, b.abs(x), std::ldexp(1, skipped + 25));
    high = b.select(isPast, getBitsOfTwoOverPi(skipped), high);
    low = b.select(isPast, getBitsOfTwoOverPi(skipped + 53), low);
  }
  // A sum with this is rounded to a whole number, which its low bits hold.
  constexpr double kShift = 0x1.8p52;
  Value shifted = b.fma(x, high, kShift);
  Value rest = b.fma(x, low, b.fma(x, high, b.sub(kShift, shifted)));
  return {arith::TruncIOp::create(b, b.getI32Type(), b.toBits(shifted)),
          b.mul(rest, pi / 2)};
}

/// Of `angle` and as many more quarter turns, by Taylor's series.
static Value takeSine(FloatBuilder &b, Angle angle, int64_t more) {
  Value square = b.mul(angle.rest, angle.rest);
  auto sumFrom = [&](int power, int terms) {
    auto getCoefficient = [&](int k) {
      return (k % 2 ? 1 : -1) / std::tgamma(power + 2 * k + 1);
    };
    return b.mul(b.sumSeries(terms, getCoefficient, square), square);
  };
  Value sine = b.fma(sumFrom(3, 4), angle.rest, angle.rest);
  Value cosine = b.add(sumFrom(2, 5), 1.0);

  Value quarters = arith::AddIOp::create(b, angle.quarters,
                                         b.getInteger(angle.quarters, more));
  auto hasBit = [&](int64_t bit) {
    Value mask = b.getInteger(quarters, bit);
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                                 arith::AndIOp::create(b, quarters, mask),
                                 mask);
  };
  Value result = b.select(hasBit(1), cosine, sine);
  return b.select(hasBit(2), b.neg(result), result);
}

/// Only the reduction is in f64.
static Value expandSine(FloatBuilder &b, Value x, int64_t more) {
  Angle angle;
  Value rest = b.inF64(x, [&](FloatBuilder &b, Value x) {
    angle = reduce(b, x);
    return angle.rest;
  });
  return takeSine(b, {angle.quarters, rest}, more);
}

static Value expandTangent(FloatBuilder &b, Value x) {
  Angle angle = reduce(b, x);
  Value sine = takeSine(b, angle, 0);
  return b.div(sine, takeSine(b, angle, 1));
}

/// C's `atan2`. The point is mirrored into the first octant and, if it lies in
/// the upper half of that, turned back by π/4. That leaves Taylor's series a
/// tangent below 0.42.
static Value takeAngle(FloatBuilder &b, Value y, Value x) {
  // Beyond any f32, and yet two of them have a sum and a quotient.
  constexpr double kInfinity = 1e200, kZero = 1e-200;
  Value height = b.clamp(b.abs(y), 0, kInfinity);
  Value width = b.clamp(b.abs(x), kZero, kInfinity);
  Value isSteep = b.compare(OGT, height, width);
  Value rise = b.select(isSteep, width, height);
  Value run = b.select(isSteep, height, width);
  Value isTurned = b.compare(OGT, rise, b.mul(run, std::numbers::sqrt2 - 1));
  Value dividend = b.select(isTurned, b.sub(rise, run), rise);
  Value tangent = b.div(dividend, b.select(isTurned, b.add(rise, run), run));

  Value series = b.sumSeries(
      11, [](int k) { return (k % 2 ? -1.0 : 1.0) / (2 * k + 1); },
      b.mul(tangent, tangent));
  Value angle = b.fma(series, tangent, b.select(isTurned, pi / 4, 0.0));
  angle = b.select(isSteep, b.sub(pi / 2, angle), angle);
  angle = b.select(b.hasSign(x), b.sub(pi, angle), angle);
  return b.select(b.compare(UNO, x, y), double(NAN), b.copySign(angle, y));
}

static Value expandInverse(Operation *op, FloatBuilder &b, Value x) {
  if (isa<math::AtanOp>(op))
    return takeAngle(b, x, b.get(1.0));
  if (isa<math::Atan2Op>(op))
    return takeAngle(b, x, b.convert(op->getOperand(1), b.type));
  Value other = b.sqrt(b.fma(b.neg(x), x, 1.0));
  return isa<math::AsinOp>(op) ? takeAngle(b, x, other)
                               : takeAngle(b, other, x);
}

Value expandTrigonometry(Operation *op) {
  Value x = op->getOperand(0);
  if (!x.getType().isF32())
    return {};
  FloatBuilder b(op, x.getType());
  auto keepZero = [&](Value y) {
    return b.select(b.compare(OEQ, x, 0.0), x, y);
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::SinOp) { return keepZero(expandSine(b, x, 0)); })
      .Case([&](math::CosOp) { return expandSine(b, x, 1); })
      .Case([&](math::TanOp) { return keepZero(b.inF64(x, expandTangent)); })
      .Case<math::AtanOp, math::Atan2Op, math::AsinOp, math::AcosOp>(
          [&](auto) { return b.inF64(x, std::bind_front(expandInverse, op)); })
      .Default(Value());
}

} // namespace heddle::tile
