// The functions that the hardware's approximate instructions make cheap. Each
// is within 4 ulps even if those err as far as their ISA allows, and has C's
// special values.

#include "gpu/blocks/FloatFunctions.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;

namespace heddle::tile {

using enum arith::CmpFPredicate;
using std::numbers::log2e;

/// By Horner's rule, from the highest power down.
static Value evaluate(FloatBuilder &b, ArrayRef<double> coefficients, Value x) {
  Value sum = b.get(coefficients.front());
  for (double coefficient : coefficients.drop_front())
    sum = b.fma(sum, x, coefficient);
  return sum;
}

/// 2^(x * factor), as 2^n * 2^(x * factor - n) for a whole n. The product is
/// rounded only once it is small, and the last multiplication makes the
/// subnormals that the instruction cannot.
static Value expandExponential(FloatBuilder &b, Value x, double factor) {
  // A sum with this is rounded to a whole number, and its low bits are the
  // exponent field of 2^n.
  constexpr double kShift = 0x1.8p23 + 127;
  double high = float(factor), low = factor - high;
  Value shifted = b.clamp(b.fma(x, high, kShift), kShift - 126, kShift + 127);
  Value rest = b.fma(x, high, b.sub(kShift, shifted));
  if (low != 0)
    rest = b.fma(x, low, rest);
  Value bits = arith::BitcastOp::create(b, b.getI32Type(), shifted);
  Value power = arith::BitcastOp::create(
      b, b.getF32Type(),
      arith::ShLIOp::create(b, bits, arith::ConstantIntOp::create(b, 23, 32)));
  return b.mul(b.approximate<math::Exp2Op>(rest), power);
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
  Value series = evaluate(
      b, {-0.00514049, 0.020094356, -0.053559966, 0.13329132, -0.3333319},
      square);
  Value near = b.fma(b.mul(series, square), magnitude, magnitude);
  return b.copySign(b.select(b.compare(OLT, magnitude, 0.7), near, far), x);
}

/// 1 - 2^(|x| * p(|x|)), where p is a minimax fit up to 4.2, and falls from
/// there on. That too cancels near 0.
static Value expandErf(FloatBuilder &b, Value x, bool needsLowBits) {
  Value magnitude = b.abs(x);
  Value slope =
      evaluate(b,
               {-4.535045e-05, 0.0004454612, -0.0014893613, -0.0007746351,
                0.028253559, -0.14848149, -0.91841644, -1.6279086},
               magnitude);
  Value far = b.copySign(
      b.sub(1.0, b.approximate<math::Exp2Op>(b.mul(slope, magnitude))), x);
  if (!needsLowBits)
    return far;
  Value series = evaluate(b,
                          {-0.0006033667, 0.0050013764, -0.026772043,
                           0.112819605, -0.37612507, 0.12837915},
                          b.mul(x, x));
  return b.select(b.compare(OLT, magnitude, 0.875), b.fma(series, x, x), far);
}

static Value expandRsqrt(FloatBuilder &b, Value x) {
  Value isSubnormal = b.compare(OLT, x, 0x1p-126);
  Value root =
      b.approximate<math::RsqrtOp>(b.select(isSubnormal, b.mul(x, 0x1p24), x));
  return b.select(isSubnormal, b.mul(root, 0x1p12), root);
}

Value expandWithInstructions(Operation *op, const Target &target) {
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
                       : expandExponential(b, x, log2e);
      })
      .Case([&](math::Exp2Op) {
        return isRough ? b.approximate<math::Exp2Op>(x)
                       : expandExponential(b, x, 1);
      })
      .Case([&](math::TanhOp) {
        return isRough && target.vendor == Vendor::NVIDIA
                   ? b.approximate<math::TanhOp>(x)
                   : expandTanh(b, x, needsLowBits());
      })
      .Case([&](math::ErfOp) { return expandErf(b, x, needsLowBits()); })
      .Case([&](math::RsqrtOp) {
        return isRough ? b.approximate<math::RsqrtOp>(x) : expandRsqrt(b, x);
      })
      .Default(Value());
}

} // namespace heddle::tile
