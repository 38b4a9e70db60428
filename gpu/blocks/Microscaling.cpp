#include "gpu/blocks/Microscaling.h"

using namespace mlir;

namespace heddle::tile {

using arith::AddIOp, arith::AndIOp, arith::ShLIOp, arith::ShRUIOp;

static constexpr int64_t kF32Fraction = 23, kF32Bias = 127;
/// The highest bit of an f32's fraction.
static constexpr int64_t kF32Half = 1 << (kF32Fraction - 1);
static constexpr int64_t kF4Sign = 8, kScaleNaN = 255;

template <typename Op>
static Value apply(FloatBuilder &b, Value lhs, int64_t rhs) {
  return Op::create(b, lhs, b.getInteger(lhs, rhs));
}

static Value compare(FloatBuilder &b, arith::CmpIPredicate predicate, Value lhs,
                     int64_t rhs) {
  return arith::CmpIOp::create(b, predicate, lhs, b.getInteger(lhs, rhs));
}

/// The bits of `narrow`, in an integer as wide as the builder's type.
static Value getCode(FloatBuilder &b, Value narrow) {
  return arith::ExtUIOp::create(b, b.getIntegerType(b.type.getWidth()),
                                b.toBits(narrow));
}

static Value fromCode(FloatBuilder &b, Value code, FloatType type) {
  return arith::BitcastOp::create(
      b, type,
      arith::TruncIOp::create(b, b.getIntegerType(type.getWidth()), code));
}

// With its exponent in the lowest bits of a wider float's, the number is right
// but for the bias. That holds for 0.5 too, which is subnormal in both.
Value extendF4(FloatBuilder &b, Value narrow) {
  const llvm::fltSemantics &semantics = b.type.getFloatSemantics();
  int64_t fraction = APFloat::semanticsPrecision(semantics) - 1;
  Value code = getCode(b, narrow);
  Value magnitude =
      apply<ShLIOp>(b, apply<AndIOp>(b, code, kF4Sign - 1), fraction - 1);
  Value sign =
      apply<ShLIOp>(b, apply<AndIOp>(b, code, kF4Sign), b.type.getWidth() - 4);
  return b.mul(b.fromBits(arith::OrIOp::create(b, magnitude, sign)),
               std::ldexp(1.0, -APFloat::semanticsMinExponent(semantics)));
}

Value truncateToF4(FloatBuilder &b, Value wide) {
  using enum arith::CmpFPredicate;
  Value size = b.abs(wide);
  size = b.select(b.compare(OLT, size, 6.0), size, 6.0);
  // The last place of 2^22 is 0.5, so this sum has the code in its low bits.
  Value small = b.toBits(b.add(size, 0x1p22));
  Value bits = apply<AddIOp>(b, b.toBits(size), (1 - kF32Bias) << kF32Fraction);
  Value isOdd = apply<AndIOp>(b, apply<ShRUIOp>(b, bits, kF32Fraction - 1), 1);
  Value large = apply<ShRUIOp>(
      b, AddIOp::create(b, apply<AddIOp>(b, bits, kF32Half / 2 - 1), isOdd),
      kF32Fraction - 1);
  Value code = b.select(b.compare(OLT, size, 1.0), small, large);
  Value sign = apply<AndIOp>(b, apply<ShRUIOp>(b, b.toBits(wide), 28), kF4Sign);
  code = b.select(b.compare(UNO, wide, wide), code,
                  arith::OrIOp::create(b, code, sign).getResult());
  return fromCode(b, code, b.getType<Float4E2M1FNType>());
}

// The code is an f32's exponent. With the fraction's highest bit, the code 0
// is 2^-127 instead of zero, and 255 is a NaN instead of an infinity.
Value extendScale(FloatBuilder &b, Value scale) {
  Value code = getCode(b, scale);
  Value bits =
      apply<arith::MaxUIOp>(b, apply<ShLIOp>(b, code, kF32Fraction), kF32Half);
  return b.select(compare(b, arith::CmpIPredicate::eq, code, kScaleNaN),
                  std::numeric_limits<double>::quiet_NaN(), b.fromBits(bits));
}

Value truncateToScale(FloatBuilder &b, Value wide) {
  Value bits = apply<AndIOp>(b, b.toBits(wide), INT32_MAX);
  Value code = apply<arith::MinUIOp>(
      b, apply<ShRUIOp>(b, apply<AddIOp>(b, bits, kF32Half), kF32Fraction),
      kScaleNaN);
  // The tie between the two least scales is subnormal as an f32.
  Value isLeast = compare(b, arith::CmpIPredicate::ult, bits, kF32Half * 3 / 2);
  return fromCode(b, b.select(isLeast, b.getInteger(code, 0), code),
                  b.getType<Float8E8M0FNUType>());
}

} // namespace heddle::tile
