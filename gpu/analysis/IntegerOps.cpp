#include "gpu/analysis/IntegerOps.h"

#include "gpu/analysis/Polynomial.h"
#include "gpu/ir/Launch.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {
namespace {

using Expr = AffineExpr;
using enum SizeAlgebra::Op;

/// Arithmetic on the integers of one type.
class Integers {
public:
  Integers(SizeAlgebra &algebra, Type type)
      : algebra(algebra), zero(algebra.get(0)),
        width(type.isIndex() ? 64 : type.getIntOrFloatBitWidth()) {}

  Expr toSigned(Expr x) const { return width == 1 ? -x : x; }
  /// In 64 bits this keeps the bits, and so may be negative.
  Expr toUnsigned(Expr x) const {
    return width == 64 || algebra.isNonNegative(x) ? x : keepBits(x, width);
  }

  /// The integer that has the low bits of `x`.
  Expr wrap(Expr x) const {
    if (width == 1)
      return algebra.apply(Mod, x, zero + 2);
    if (width == 64)
      return x;
    int64_t half = int64_t{1} << (width - 1);
    return keepBits(x + half, width) - half;
  }

  Expr compare(arith::CmpIPredicate predicate, Expr x, Expr y) const {
    using enum arith::CmpIPredicate;
    switch (predicate) {
    case eq:
      return algebra.equal(x, y);
    case sle:
      return algebra.atMost(toSigned(x), toSigned(y));
    case sge:
      return compare(sle, y, x);
    case ule: {
      // Of two with different signs, the negative one is the larger.
      Expr isLarge = isNegative(x);
      Expr areAlike = algebra.equal(isLarge, isNegative(y));
      Expr isAtMost = algebra.atMost(x, y);
      return areAlike == 1 ? isAtMost : algebra.equal(areAlike, isAtMost);
    }
    case uge:
      return compare(ule, y, x);
    default:
      return SizeAlgebra::negate(
          compare(arith::invertPredicate(predicate), x, y));
    }
  }

  /// Rounds towards zero.
  Expr divideSigned(Expr x, Expr y) const {
    Expr down = algebra.apply(FloorDiv, x, y);
    if (algebra.isNonNegative(x) && algebra.isNonNegative(y))
      return down;
    Expr up = algebra.apply(CeilDiv, x, y);
    if (up == down)
      return down;
    Expr positive = algebra.max(down, zero);
    return positive + algebra.min(up, zero);
  }

  /// Has the sign of `x`.
  Expr getSignedRemainder(Expr x, Expr y) const {
    y = algebra.max(y, -y);
    Expr positive = algebra.apply(Mod, algebra.max(x, zero), y);
    return positive - algebra.apply(Mod, algebra.max(-x, zero), y);
  }

  /// The quotient and the remainder.
  std::pair<Expr, Expr> divideUnsigned(Expr x, Expr y) const {
    x = toUnsigned(x);
    y = toUnsigned(y);
    if (y == 1)
      return {x, zero};
    if (algebra.isNonNegative(x) && algebra.isNonNegative(y))
      return {algebra.apply(FloorDiv, x, y), algebra.apply(Mod, x, y)};
    // A negative x stands for x + 2^64, which is x + 2 * INT64_MAX + 2. The
    // quotient is summed in steps, each of which fits.
    Expr isLarge = isNegative(x), most = algebra.get(INT64_MAX);
    Expr half = isLarge * algebra.apply(FloorDiv, most, y);
    Expr rest = x + isLarge * (algebra.apply(Mod, most, y) * 2 + 2);
    Expr quotient = algebra.apply(FloorDiv, rest, y);
    quotient = algebra.apply(Add, half, algebra.apply(Add, half, quotient));
    Expr remainder = algebra.apply(Mod, rest, y);
    // A divisor of 2^63 or more goes into anything once at most.
    Expr isHuge = isNegative(y);
    Expr once = compare(arith::CmpIPredicate::uge, x, y);
    quotient = algebra.select(isHuge, once, quotient);
    return {quotient, algebra.select(isHuge, x - once * y, remainder)};
  }

  /// Of conditions, or with a mask of the low bits or of all others.
  Expr getAnd(Expr x, Expr y) const {
    if (areConditions(x, y))
      return algebra.min(x, y);
    if (tile::getConstant(x))
      std::swap(x, y);
    int64_t mask = tile::getConstant(y).value_or(-1);
    int64_t low = mask < 0 ? ~mask : mask;
    if (!llvm::isMask_64(low) || low == INT64_MAX)
      return {};
    Expr kept = keepBits(x, llvm::popcount(uint64_t(low)));
    return mask < 0 ? x - kept : kept;
  }

  bool areConditions(Expr x, Expr y) const {
    return width == 1 || llvm::all_of(std::array{x, y}, [&](Expr value) {
             return algebra.isNonNegative(value) &&
                    algebra.isAtMost(value, zero + 1);
           });
  }

private:
  Expr isNegative(Expr x) const { return algebra.less(x, zero); }
  Expr keepBits(Expr x, unsigned count) const {
    return algebra.apply(Mod, x, algebra.get(int64_t{1} << count));
  }

  SizeAlgebra &algebra;
  Expr zero;
  unsigned width;
};

} // namespace

bool isIntegerDivision(Operation *op) {
  return isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
             arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(op);
}

/// `affine.apply`, `affine.min` and `affine.max`.
static Expr evaluateMap(Operation *op, ArrayRef<Expr> operands,
                        SizeAlgebra &algebra) {
  AffineMap map = op->getAttrOfType<AffineMapAttr>("map").getValue();
  Expr best;
  for (Expr result : map.getResults()) {
    Expr value = algebra.evaluate(result, [&](Expr name) {
      auto dim = dyn_cast<AffineDimExpr>(name);
      return operands[dim ? dim.getPosition()
                          : map.getNumDims() +
                                cast<AffineSymbolExpr>(name).getPosition()];
    });
    best = best ? algebra.apply(isa<affine::AffineMinOp>(op) ? Min : Max, best,
                                value)
                : value;
  }
  return best;
}

/// Ops whose result may not fit its type.
static Expr evaluateUnbounded(Operation *op, Expr x, Expr y,
                              SizeAlgebra &algebra) {
  Integers type(algebra, op->getOperand(0).getType());
  int64_t shift = tile::getConstant(y).value_or(-1);
  Expr power =
      shift >= 0 && shift < 63 ? algebra.get(int64_t{1} << shift) : Expr();
  return TypeSwitch<Operation *, Expr>(op)
      .Case<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(
          [&](auto) { return type.toSigned(x); })
      .Case<arith::IndexCastUIOp, arith::ExtUIOp>(
          [&](auto) { return type.toUnsigned(x); })
      .Case([&](arith::AddIOp) { return x + y; })
      .Case([&](arith::SubIOp) { return x - y; })
      .Case([&](arith::MulIOp) { return x * y; })
      .Case([&](math::AbsIOp) { return algebra.max(x, -x); })
      .Case([&](arith::DivUIOp) { return type.divideUnsigned(x, y).first; })
      .Case([&](arith::RemUIOp) { return type.divideUnsigned(x, y).second; })
      .Case([&](arith::CeilDivUIOp) {
        if (algebra.isNonNegative(x) && algebra.isNonNegative(y))
          return algebra.apply(CeilDiv, x, y);
        auto [quotient, remainder] = type.divideUnsigned(x, y);
        return quotient + 1 - algebra.equal(remainder, algebra.get(0));
      })
      .Case([&](arith::ShLIOp) { return power ? x * power : power; })
      .Case([&](arith::ShRSIOp) {
        return power ? algebra.apply(FloorDiv, x, power) : power;
      })
      .Case([&](arith::ShRUIOp) {
        return power ? type.divideUnsigned(x, power).first : power;
      })
      .Default([](Operation *) { return Expr(); });
}

static Expr evaluate(Operation *op, ArrayRef<Expr> operands,
                     SizeAlgebra &algebra) {
  using enum arith::CmpIPredicate;
  Integers type(algebra, op->getOperand(0).getType());
  Expr x = operands.front(), y = operands.back();
  auto pick = [&](arith::CmpIPredicate predicate) {
    return algebra.select(type.compare(predicate, x, y), x, y);
  };
  return TypeSwitch<Operation *, Expr>(op)
      .Case([&](arith::CmpIOp comparison) {
        return type.compare(comparison.getPredicate(), x, y);
      })
      .Case([&](arith::SelectOp) { return algebra.select(x, operands[1], y); })
      .Case([&](arith::MinSIOp) { return pick(sle); })
      .Case([&](arith::MaxSIOp) { return pick(sge); })
      .Case([&](arith::MinUIOp) { return pick(ule); })
      .Case([&](arith::MaxUIOp) { return pick(uge); })
      .Case([&](arith::DivSIOp) { return type.divideSigned(x, y); })
      .Case([&](arith::RemSIOp) { return type.getSignedRemainder(x, y); })
      .Case([&](arith::FloorDivSIOp) { return algebra.apply(FloorDiv, x, y); })
      .Case([&](arith::CeilDivSIOp) { return algebra.apply(CeilDiv, x, y); })
      .Case([&](arith::AndIOp) { return type.getAnd(x, y); })
      .Case([&](arith::OrIOp) {
        return type.areConditions(x, y) ? algebra.max(x, y) : Expr();
      })
      .Case([&](arith::XOrIOp) {
        if (!type.areConditions(x, y))
          return Expr();
        return y == 1 ? 1 - x : 1 - algebra.equal(x, y);
      })
      .Default([&](Operation *) {
        Expr result = evaluateUnbounded(op, x, y, algebra);
        return result
                   ? Integers(algebra, op->getResult(0).getType()).wrap(result)
                   : result;
      });
}

Expr evaluateIntegerOp(Operation *op, ArrayRef<Expr> operands,
                       SizeAlgebra &algebra) {
  auto fits = [](Type type) {
    return type.isIndex() || type.isInteger(64) ||
           (type.isInteger() && type.getIntOrFloatBitWidth() > 0 &&
            type.getIntOrFloatBitWidth() < 63);
  };
  if (isa<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(op))
    return evaluateMap(op, operands, algebra);
  if (operands.empty() || !fits(op->getResult(0).getType()) ||
      !llvm::all_of(op->getOperandTypes(), fits))
    return {};
  Expr result = evaluate(op, operands, algebra);
  return result ? Polynomial::normalize(result) : result;
}

} // namespace heddle
