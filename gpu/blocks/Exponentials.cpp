// The exponential, and the functions that follow from it. Each is within 4 ulps
// even if the approximate instructions err as far as their ISA allows, and has
// C's special values.

#include "gpu/blocks/FloatFunctions.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;

namespace heddle::tile {

using enum arith::CmpFPredicate;
using std::numbers::log2e;

/// 2^(x * factor), as 2^n * 2^(x * factor - n) for a whole n. The product is
/// rounded only once it is small, and the last multiplication makes the
/// subnormals that the instruction cannot.
static Value raiseTwo(FloatBuilder &b, Value x, double factor) {
  // A sum with this is rounded to a whole number, and its low bits are the
  // exponent field of 2^n.
  constexpr double kShift = 0x1.8p23 + 127;
  double high = float(factor), low = factor - high;
  Value shifted = b.clamp(b.fma(x, high, kShift), kShift - 126, kShift + 127);
  Value rest = b.fma(x, high, b.sub(kShift, shifted));
  if (low != 0)
    rest = b.fma(x, low, rest);
  Value bits = b.toBits(shifted);
  Value power =
      b.fromBits(arith::ShLIOp::create(b, bits, b.getInteger(bits, 23)));
  return b.mul(b.approximate<math::Exp2Op>(rest), power);
}

namespace {

/// e^x as `2 * half * (1 + excess)`. The whole power of two might overflow.
struct Split {
  Value half, excess;
};

} // namespace

/// By Taylor's series, once a multiple of ln 2 is taken out of `x`.
static Split splitExponential(FloatBuilder &b, Value x) {
  using std::numbers::ln2;
  bool isF32 = b.type.isF32();
  double high = isF32 ? float(ln2) : ln2;
  Value twos = b.make<math::RoundEvenOp>(b.mul(x, log2e));
  Value rest = b.fma(twos, -high, x);
  if (isF32)
    rest = b.fma(twos, high - ln2, rest);
  Value series = b.sumSeries(
      isF32 ? 7 : 10, [](int k) { return 1 / std::tgamma(k + 3); }, rest);

  Value half = b.toBits(b.get(0.5));
  Value exponent = arith::ShLIOp::create(
      b, arith::FPToSIOp::create(b, half.getType(), twos),
      b.getInteger(half, b.type.getFPMantissaWidth() - 1));
  return {b.fromBits(arith::AddIOp::create(b, half, exponent)),
          b.fma(b.mul(rest, rest), series, rest)};
}

Value buildExp(FloatBuilder &b, Value x) {
  auto [half, excess] = splitExponential(b, b.clamp(x, -700, 700));
  return b.mul(b.fma(half, excess, half), 2.0);
}

static Value expandExpm1(FloatBuilder &b, Value x) {
  auto [half, excess] = splitExponential(b, b.clamp(x, -20, 89));
  Value far = b.mul(b.fma(half, excess, b.sub(half, 0.5)), 2.0);
  // Halving would cost a subnormal its last bit.
  Value result = b.select(b.compare(OEQ, half, 0.5), excess, far);
  return b.keepNaN(x, b.copySign(result, x));
}

static Value expandSinh(FloatBuilder &b, Value x) {
  Value power = buildExp(b, x);
  // Where the two would cancel, x is as near as an f32 gets.
  return b.select(b.compare(OGT, b.abs(x), 0x1p-13),
                  b.mul(b.sub(power, b.div(1.0, power)), 0.5), x);
}

static Value expandCosh(FloatBuilder &b, Value x) {
  Value power = buildExp(b, x);
  return b.keepNaN(x, b.mul(b.add(power, b.div(1.0, power)), 0.5));
}

/// t * e^(p(t) - x^2) for t = 2 / (2 + |x|), where p is a Chebyshev fit up to
/// |x| = 11. An f32 has underflowed by then.
static Value expandErfc(FloatBuilder &b, Value x) {
  Value magnitude = b.clamp(b.abs(x), 0, 11);
  Value t = b.div(2.0, b.add(magnitude, 2.0));
  Value fit =
      b.evaluate({-0.1364296028, 0.9392651445, -2.7025240749, 4.1109328268,
                  -3.4330851718, 1.5943045013, -0.6819735984, 0.2176059859,
                  0.3559266093, 1.0015435381, -1.2655661542},
                 t);
  Value tail = b.mul(t, buildExp(b, b.fma(b.neg(magnitude), magnitude, fit)));
  return b.keepNaN(x, b.select(b.compare(OLT, x, 0.0), b.sub(2.0, tail), tail));
}

/// Whether each use adds 1 or more to the value, as a GELU does. The sum then
/// has no room for the low bits of a small value.
static bool isOnlyAddedToOne(Value value) {
  auto getMagnitude = [](Value operand) {
    APFloat number(0.0);
    return matchPattern(operand, m_ConstantFloat(&number))
               ? std::fabs(number.convertToDouble())
               : NAN;
  };
  return llvm::all_of(value.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    unsigned position = use.getOperandNumber();
    if (isa<arith::TruncFOp, arith::ExtFOp>(user))
      return isOnlyAddedToOne(user->getResult(0));
    if (isa<arith::AddFOp, arith::SubFOp>(user))
      return getMagnitude(user->getOperand(1 - position)) >= 1;
    return isa<math::FmaOp>(user) && position < 2 &&
           getMagnitude(user->getOperand(2)) >=
               getMagnitude(user->getOperand(1 - position));
  });
}

/// 2 / (1 + e^-2x) - 1, which cancels near 0. A minimax polynomial serves
/// there.
static Value expandTanh(FloatBuilder &b, Value x, bool needsLowBits) {
  if (!needsLowBits) {
    Value power = b.approximate<math::Exp2Op>(b.mul(x, -2 * log2e));
    return b.fma(b.approximateReciprocal(b.add(power, 1.0)), 2.0, -1.0);
  }
  // The formula is the more accurate where the quotient is small.
  Value magnitude = b.abs(x);
  Value far = b.neg(expandTanh(b, b.neg(magnitude), /*needsLowBits=*/false));
  Value square = b.mul(x, x);
  Value series = b.evaluate(
      {-0.00514049, 0.020094356, -0.053559966, 0.13329132, -0.3333319}, square);
  Value near = b.fma(b.mul(series, square), magnitude, magnitude);
  return b.copySign(b.select(b.compare(OLT, magnitude, 0.7), near, far), x);
}

/// 1 - 2^(|x| * p(|x|)), where p is a minimax fit up to 4.2, and falls from
/// there on. That too cancels near 0.
static Value expandErf(FloatBuilder &b, Value x, bool needsLowBits) {
  Value magnitude = b.abs(x);
  Value slope =
      b.evaluate({-4.535045e-05, 0.0004454612, -0.0014893613, -0.0007746351,
                  0.028253559, -0.14848149, -0.91841644, -1.6279086},
                 magnitude);
  Value far = b.copySign(
      b.sub(1.0, b.approximate<math::Exp2Op>(b.mul(slope, magnitude))), x);
  if (!needsLowBits)
    return far;
  Value series = b.evaluate({-0.0006033667, 0.0050013764, -0.026772043,
                             0.112819605, -0.37612507, 0.12837915},
                            b.mul(x, x));
  return b.select(b.compare(OLT, magnitude, 0.875), b.fma(series, x, x), far);
}

Value expandExponential(Operation *op, const Target &target) {
  Value x = op->getOperand(0);
  if (!x.getType().isF32())
    return {};
  FloatBuilder b(op, x.getType());
  bool isRough = allowsApproximation(op);
  auto needsLowBits = [&] {
    return !isRough && !isOnlyAddedToOne(op->getResult(0));
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::ExpOp) {
        return isRough ? b.approximate<math::Exp2Op>(b.mul(x, log2e))
                       : raiseTwo(b, x, log2e);
      })
      .Case([&](math::Exp2Op) {
        return isRough ? b.approximate<math::Exp2Op>(x) : raiseTwo(b, x, 1);
      })
      .Case([&](math::TanhOp) {
        return isRough && target.vendor == Vendor::NVIDIA
                   ? b.approximate<math::TanhOp>(x)
                   : expandTanh(b, x, needsLowBits());
      })
      .Case([&](math::ErfOp) { return expandErf(b, x, needsLowBits()); })
      .Case([&](math::ExpM1Op) { return expandExpm1(b, x); })
      .Case([&](math::SinhOp) { return b.inF64(x, expandSinh); })
      .Case([&](math::CoshOp) { return b.inF64(x, expandCosh); })
      .Case([&](math::ErfcOp) { return b.inF64(x, expandErfc); })
      .Default(Value());
}

} // namespace heddle::tile
