// What the scalar ops of `arith`, `math` and `affine` do to intervals.

#include "verify/reference/ScalarOps.h"

#include "support/Error.h"
#include "verify/reference/FloatOps.h"
#include "verify/reference/Signature.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace heddle::reference {

int getIntegerWidth(Type type) {
  Type element = getElementTypeOrSelf(type);
  return element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
}

static Interval fromBits(const APInt &bits) {
  return wrapInteger(bits.getSExtValue(), bits.getBitWidth());
}

static APInt toBits(double value, int width) {
  return APInt(width, int64_t(value), /*isSigned=*/true,
               /*implicitTrunc=*/true);
}

Interval getNumber(Attribute attribute) {
  if (auto number = dyn_cast<FloatAttr>(attribute))
    return number.getValueAsDouble();
  return fromBits(cast<IntegerAttr>(attribute).getValue());
}

int64_t evaluateAffine(AffineExpr expr, PointRef values, unsigned firstSymbol) {
  if (auto dimension = dyn_cast<AffineDimExpr>(expr))
    return values[dimension.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return values[firstSymbol + symbol.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  auto binary = cast<AffineBinaryOpExpr>(expr);
  int64_t x = evaluateAffine(binary.getLHS(), values, firstSymbol);
  int64_t y = evaluateAffine(binary.getRHS(), values, firstSymbol);
  if (expr.getKind() == AffineExprKind::Add)
    return x + y;
  if (expr.getKind() == AffineExprKind::Mul)
    return x * y;
  if (y == 0)
    throw runtime::Error("an affine map divides by zero");
  if (expr.getKind() == AffineExprKind::CeilDiv)
    return llvm::divideCeilSigned(x, y);
  int64_t quotient = llvm::divideFloorSigned(x, y);
  return expr.getKind() == AffineExprKind::FloorDiv ? quotient
                                                    : x - quotient * y;
}

namespace {

using Operands = ArrayRef<Interval>;

/// An integer is in doubt only where it was made from a float, and then by a
/// step or two, so each value is tried.
template <typename Function>
Interval mapEach(Interval range, Function function) {
  constexpr int kMostValues = 16;
  if (!(range.high - range.low < kMostValues))
    return Interval::unknown();
  Interval result = function(range.low);
  for (int step = 1; step <= range.high - range.low; ++step)
    result = join(result, function(range.low + step));
  return result;
}

/// Nothing where the result is undefined.
using Bits = std::optional<APInt>;
using BitFunction = Bits (*)(const APInt &, const APInt &);

template <APInt (APInt::*Divide)(const APInt &) const>
Bits divide(const APInt &x, const APInt &y) {
  return y.isZero() ? Bits() : (x.*Divide)(y);
}

template <APInt::Rounding Mode>
Bits divideRounding(const APInt &x, const APInt &y) {
  return y.isZero() ? Bits() : llvm::APIntOps::RoundingSDiv(x, y, Mode);
}

Bits divideUnsignedUp(const APInt &x, const APInt &y) {
  return y.isZero() ? Bits()
                    : llvm::APIntOps::RoundingUDiv(x, y, APInt::Rounding::UP);
}

template <APInt (APInt::*Shift)(unsigned) const>
Bits shift(const APInt &x, const APInt &y) {
  return y.uge(x.getBitWidth()) ? Bits() : (x.*Shift)(y.getZExtValue());
}

/// A negative power is 0, but for those of 1 and -1.
Bits raise(const APInt &x, const APInt &y) {
  if (y.isNegative() && !x.abs().isOne())
    return x.isZero() ? Bits() : APInt::getZero(x.getBitWidth());
  APInt power(x.getBitWidth(), 1);
  for (unsigned bit : llvm::reverse(llvm::seq(y.getActiveBits())))
    power *= y[bit] ? power * x : power;
  return power;
}

template <unsigned (APInt::*Count)() const>
Bits count(const APInt &x, const APInt &) {
  return APInt(x.getBitWidth(), (x.*Count)());
}

/// The second result of an op that has two.
BitFunction getHighBitFunction(StringRef name) {
  using namespace llvm::APIntOps;
  using X = const APInt &;
  return llvm::StringSwitch<BitFunction>(name)
      .Case("arith.addui_extended",
            [](X x, X y) -> Bits { return APInt(1, (x + y).ult(x)); })
      .Case("arith.mulsi_extended",
            [](X x, X y) -> Bits { return mulhs(x, y); })
      .Case("arith.mului_extended",
            [](X x, X y) -> Bits { return mulhu(x, y); })
      .Default(nullptr);
}

BitFunction getBitFunction(StringRef name) {
  using namespace llvm::APIntOps;
  using X = const APInt &;
  return llvm::StringSwitch<BitFunction>(name)
      .Cases({"arith.addi", "arith.addui_extended"},
             [](X x, X y) -> Bits { return x + y; })
      .Case("arith.subi", [](X x, X y) -> Bits { return x - y; })
      .Cases({"arith.muli", "arith.mulsi_extended", "arith.mului_extended"},
             [](X x, X y) -> Bits { return x * y; })
      .Case("arith.andi", [](X x, X y) -> Bits { return x & y; })
      .Case("arith.ori", [](X x, X y) -> Bits { return x | y; })
      .Case("arith.xori", [](X x, X y) -> Bits { return x ^ y; })
      .Case("arith.maxsi", [](X x, X y) -> Bits { return smax(x, y); })
      .Case("arith.minsi", [](X x, X y) -> Bits { return smin(x, y); })
      .Case("arith.maxui", [](X x, X y) -> Bits { return umax(x, y); })
      .Case("arith.minui", [](X x, X y) -> Bits { return umin(x, y); })
      .Case("math.absi", [](X x, X) -> Bits { return x.abs(); })
      .Case("math.ipowi", raise)
      .Case("math.ctlz", count<&APInt::countl_zero>)
      .Case("math.cttz", count<&APInt::countr_zero>)
      .Case("math.ctpop", count<&APInt::popcount>)
      .Case("arith.divsi", divide<&APInt::sdiv>)
      .Case("arith.divui", divide<&APInt::udiv>)
      .Case("arith.remsi", divide<&APInt::srem>)
      .Case("arith.remui", divide<&APInt::urem>)
      .Case("arith.floordivsi", divideRounding<APInt::Rounding::DOWN>)
      .Case("arith.ceildivsi", divideRounding<APInt::Rounding::UP>)
      .Case("arith.ceildivui", divideUnsignedUp)
      .Case("arith.shli", shift<&APInt::shl>)
      .Case("arith.shrsi", shift<&APInt::ashr>)
      .Case("arith.shrui", shift<&APInt::lshr>)
      .Default(nullptr);
}

/// `function` takes the bits of the first operand and of the last.
template <typename Function>
ScalarFunction onBits(Operation *op, Function function) {
  int width = getIntegerWidth(op->getOperand(0).getType());
  return [=](Operands operands) {
    return mapEach(operands.front(), [&](double x) {
      return mapEach(operands.back(), [&](double y) -> Interval {
        return function(toBits(x, width), toBits(y, width));
      });
    });
  };
}

ScalarFunction getConversionFromInteger(Operation *op) {
  bool isSigned =
      isa<arith::ExtSIOp, arith::TruncIOp, arith::IndexCastOp, arith::SIToFPOp>(
          op);
  Type to = getElementTypeOrSelf(op->getResult(0));
  int from = getIntegerWidth(op->getOperand(0).getType());
  if (!isa<FloatType>(to))
    return onBits(op, [=](const APInt &x, const APInt &) {
      int width = getIntegerWidth(to);
      return fromBits(isSigned ? x.sextOrTrunc(width) : x.zextOrTrunc(width));
    });
  return [=, type = *getBufferType(to)](Operands operands) {
    Interval x = operands[0];
    if (isSigned && from == 1)
      x = -x;
    if (!isSigned && x.low < 0)
      x = x.high < 0 ? x + std::ldexp(1, from) : Interval::unknown();
    return roundTo(type, x);
  };
}

/// What does not fit is poison.
ScalarFunction getConversionToInteger(Operation *op) {
  int width = getIntegerWidth(op->getResult(0).getType());
  double least = isa<arith::FPToSIOp>(op) ? -std::ldexp(1, width - 1) : 0;
  double limit = std::min(least + std::ldexp(1, width), 0x1p63);
  return [=](Operands operands) {
    Interval whole =
        mapEnds(operands[0], [](double x) { return std::trunc(x); });
    if (!whole.isFinite() || whole.low < least || whole.high >= limit)
      return Interval::unknown();
    if (least < 0 && width > 1)
      return whole;
    return mapEach(whole, [&](double x) { return wrapInteger(x, width); });
  };
}

ScalarFunction getBitcast(Operation *op) {
  auto from = getBufferType(op->getOperand(0).getType());
  auto to = getBufferType(op->getResult(0).getType());
  if (!from || !to)
    return {};
  return [=](Operands operands) {
    // An interval keeps no NaN's bits.
    if (operands[0].low != operands[0].high)
      return Interval::unknown();
    int64_t bits = 0;
    auto *bytes = reinterpret_cast<std::byte *>(&bits);
    runtime::storeElement(*from, bytes, operands[0].low);
    return *to == runtime::ElementType::I64 ? wrapInteger(bits, 64)
                                            : runtime::loadElement(*to, bytes);
  };
}

ScalarFunction getAffineFunction(AffineMap map, bool takesLargest) {
  return [=](Operands operands) {
    Point values;
    for (Interval operand : operands) {
      if (!operand.isExact())
        return Interval::unknown();
      values.push_back(operand.low);
    }
    auto results = llvm::map_to_vector(map.getResults(), [&](AffineExpr expr) {
      return evaluateAffine(expr, values, map.getNumDims());
    });
    return wrapInteger(takesLargest ? *llvm::max_element(results)
                                    : *llvm::min_element(results),
                       64);
  };
}

bool isNumber(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (isa<FloatType>(element))
    return getBufferType(element).has_value();
  return element.isIntOrIndex() && getIntegerWidth(element) > 0 &&
         getIntegerWidth(element) <= 64;
}

} // namespace

ScalarFunction getScalarFunction(Operation *op, unsigned position) {
  if (op->getNumResults() == 0 ||
      !llvm::all_of(op->getResultTypes(), isNumber) ||
      !llvm::all_of(op->getOperandTypes(), isNumber))
    return {};
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    if (isa<ShapedType>(constant.getType()))
      return {};
    return [value = getNumber(constant.getValue())](Operands) { return value; };
  }
  if (isa<arith::SelectOp>(op))
    return [](Operands x) {
      return x[0].isExact() ? x[x[0].low == 0 ? 2 : 1] : join(x[1], x[2]);
    };
  StringRef name = op->getName().getStringRef();
  if (BitFunction function =
          position == 0 ? getBitFunction(name) : getHighBitFunction(name))
    return onBits(op, [=](const APInt &x, const APInt &y) {
      Bits result = function(x, y);
      return result ? fromBits(*result) : Interval::unknown();
    });
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return onBits(op, [predicate = compare.getPredicate()](const APInt &x,
                                                           const APInt &y) {
      return double(arith::applyCmpPredicate(predicate, x, y));
    });
  if (isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, arith::IndexCastOp,
          arith::IndexCastUIOp, arith::SIToFPOp, arith::UIToFPOp>(op))
    return getConversionFromInteger(op);
  if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
    return getConversionToInteger(op);
  if (isa<arith::BitcastOp>(op))
    return getBitcast(op);
  if (isa<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(op))
    return getAffineFunction(op->getAttrOfType<AffineMapAttr>("map").getValue(),
                             isa<affine::AffineMaxOp>(op));
  return getFloatFunction(op, position);
}

} // namespace heddle::reference
