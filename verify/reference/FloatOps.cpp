// What ops on floats do to intervals, and what freedom a kernel has in them.

#include "verify/reference/FloatOps.h"

#include "verify/reference/Online.h"
#include "verify/reference/Scales.h"
#include "verify/reference/Signature.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringSwitch.h"

#include <cfloat>

using namespace mlir;
using heddle::runtime::ElementType;

namespace heddle::reference {
namespace {

using Operands = ArrayRef<Interval>;
/// Gives the true result, before rounding.
using Function = Interval (*)(Operands);

template <double (*Monotonic)(double)>
Interval unary(Operands x) {
  return mapEnds(x[0], Monotonic);
}

template <double (*Monotonic)(double, double)>
Interval binary(Operands x) {
  return mapEnds(x[0], x[1], Monotonic);
}

/// For a function whose slope is at most 1.
template <double (*Gentle)(double)>
Interval gentle(Operands x) {
  if (x[0].isExact())
    return Gentle(x[0].low);
  if (!x[0].isFinite())
    return Interval::unknown();
  double radius = x[0].getRadius();
  return Gentle(x[0].getMiddle()) + Interval(-radius, radius);
}

double takeMaximum(double x, double y) {
  return std::isunordered(x, y) ? NAN : std::max(x, y);
}

double takeMinimum(double x, double y) { return -takeMaximum(-x, -y); }

double invertRoot(double x) { return 1 / std::sqrt(x); }

/// For a function that rises with |x|.
template <double (*Even)(double)>
Interval even(Operands x) {
  return mapEnds(abs(x[0]), Even);
}

/// It rises between its poles, which are π apart.
Interval takeTangent(Operands x) {
  bool rises =
      x[0].high - x[0].low < 1 && std::tan(x[0].low) < std::tan(x[0].high);
  return rises || x[0].isExact() ? unary<std::tan>(x) : Interval::unknown();
}

/// It jumps where the second argument is not positive and the first passes 0.
Interval takeAngle(Operands x) {
  bool isPoint = x[0].isExact() && x[1].isExact();
  if (!isPoint && x[0].contains(0) && x[1].low <= 0)
    return Interval::unknown();
  Interval ends = binary<std::atan2>(x);
  return !isPoint && x[1].contains(0)
             ? join(ends, binary<std::atan2>({x[0], 0}))
             : ends;
}

Interval divide(Operands x) {
  if (x[1].contains(0) && !x[1].isExact())
    return Interval::unknown();
  return mapEnds(x[0], x[1], std::divides());
}

Interval takeRemainder(Operands x) {
  return x[0].isExact() && x[1].isExact() ? std::fmod(x[0].low, x[1].low)
                                          : Interval::unknown();
}

Interval copySign(Operands x) {
  return mapEnds(abs(x[0]), x[1],
                 [](double a, double b) { return std::copysign(a, b); });
}

Interval raise(Operands x) {
  Interval ends =
      mapEnds(x[0], x[1], [](double a, double b) { return std::pow(a, b); });
  if (x[0].low > 0 || (x[0].isExact() && x[1].isExact()))
    return ends;
  if (!x[1].isExact() || (x[0].contains(0) && x[1].low <= 0))
    return Interval::unknown();
  return x[0].contains(0) ? join(ends, 0) : ends;
}

Interval clamp(Operands x) {
  return mapEnds(mapEnds(x[0], x[2], takeMinimum), x[1], takeMaximum);
}

Function getCorrectlyRounded(StringRef name) {
  return llvm::StringSwitch<Function>(name)
      .Case("arith.addf", [](Operands x) { return x[0] + x[1]; })
      .Case("arith.subf", [](Operands x) { return x[0] + -x[1]; })
      .Case("math.fma", [](Operands x) { return x[0] * x[1] + x[2]; })
      .Case("math.absf", [](Operands x) { return abs(x[0]); })
      .Case("arith.truncf", [](Operands x) { return x[0]; })
      .Case("arith.divf", divide)
      .Case("arith.remf", takeRemainder)
      .Case("arith.maximumf", binary<takeMaximum>)
      .Case("arith.minimumf", binary<takeMinimum>)
      .Case("arith.maxnumf", binary<std::fmax>)
      .Case("arith.minnumf", binary<std::fmin>)
      .Case("math.clampf", clamp)
      .Case("math.copysign", copySign)
      .Case("math.sqrt", unary<std::sqrt>)
      .Case("math.floor", unary<std::floor>)
      .Case("math.ceil", unary<std::ceil>)
      .Case("math.trunc", unary<std::trunc>)
      .Case("math.round", unary<std::round>)
      .Case("math.roundeven", unary<std::nearbyint>)
      .Default(nullptr);
}

/// What an approximation's error is in proportion to, at a result of y.
enum class Scale {
  /// |y|.
  Result,
  /// 2|y|: a sigmoid's division, which is not corrected.
  Twice,
  /// 2|y| * max(1, |ln |y||): the error of an exponent grows with the exponent.
  Exponential,
  /// max(1, |y|): the formula cancels near a zero.
  AtLeastOne,
  /// 2^10 * |y| + 1: an instruction that keeps 11 bits, or else `AtLeastOne`.
  Coarse,
};

struct Approximation {
  Function function = nullptr;
  Scale scale = Scale::Result;
  /// Whether a subnormal result may become 0.
  bool flushes = false;
};

/// An approximate instruction may take a subnormal for zero.
Interval mayFlush(Interval x) {
  return abs(x).low < FLT_MIN ? join(x, x * 0.0) : x;
}

template <Function Exact>
Interval flushing(Operands x) {
  return Exact(mayFlush(x[0]));
}

/// The inverse of a large divisor is subnormal, and may be flushed too.
Interval divideRoughly(Operands x) {
  Interval quotient = divide({x[0], mayFlush(x[1])});
  return abs(x[1]).high >= 0x1p126 ? join(quotient, x[0] * 0.0) : quotient;
}

/// Where `afn` allows more than a few ulps.
Approximation getRoughApproximation(StringRef name) {
  using enum Scale;
  return llvm::StringSwitch<Approximation>(name)
      .Case("arith.divf", {divideRoughly, Result, true})
      .Case("math.sqrt", {flushing<unary<std::sqrt>>, Result, true})
      .Case("math.rsqrt", {flushing<unary<invertRoot>>, Result, true})
      .Case("math.exp", {unary<std::exp>, Exponential, true})
      .Case("math.exp2", {unary<std::exp2>, Result, true})
      .Case("math.tanh", {unary<std::tanh>, Coarse, true})
      .Case("math.erf", {unary<std::erf>, AtLeastOne, true})
      .Default({});
}

/// The functions that are within a few ulps.
Function getApproximated(StringRef name) {
  return llvm::StringSwitch<Function>(name)
      .Case("math.rsqrt", unary<invertRoot>)
      .Case("math.cbrt", unary<std::cbrt>)
      .Cases({"math.powf", "math.fpowi"}, raise)
      .Case("math.exp", unary<std::exp>)
      .Case("math.exp2", unary<std::exp2>)
      .Case("math.expm1", unary<std::expm1>)
      .Case("math.log", unary<std::log>)
      .Case("math.log2", unary<std::log2>)
      .Case("math.log10", unary<std::log10>)
      .Case("math.log1p", unary<std::log1p>)
      .Case("math.sin", gentle<std::sin>)
      .Case("math.cos", gentle<std::cos>)
      .Case("math.tan", takeTangent)
      .Case("math.asin", unary<std::asin>)
      .Case("math.acos", unary<std::acos>)
      .Case("math.atan", unary<std::atan>)
      .Case("math.atan2", takeAngle)
      .Case("math.sinh", unary<std::sinh>)
      .Case("math.cosh", even<std::cosh>)
      .Case("math.tanh", unary<std::tanh>)
      .Case("math.asinh", unary<std::asinh>)
      .Case("math.acosh", unary<std::acosh>)
      .Case("math.atanh", unary<std::atanh>)
      .Case("math.erf", unary<std::erf>)
      .Case("math.erfc", unary<std::erfc>)
      .Default(nullptr);
}

double getMagnitude(Scale scale, double result) {
  double y = std::fabs(result);
  switch (scale) {
  case Scale::Result:
    return y;
  case Scale::Twice:
    return 2 * y;
  case Scale::Exponential:
    return y == 0 ? 0 : 2 * y * std::max(1.0, std::fabs(std::log(y)));
  case Scale::AtLeastOne:
    return std::max(1.0, y);
  case Scale::Coarse:
    return 0x1p10 * y + 1;
  }
}

ScalarFunction approximate(Approximation approximation, ElementType type) {
  // Narrower types are computed in f32, and then rounded.
  constexpr double kUlps = 4;
  FloatFormat format =
      getFloatFormat(type == ElementType::F64 ? type : ElementType::F32);
  return [=](Operands x) {
    auto allowError = [&](double y) -> Interval {
      if (!std::isfinite(y))
        return y;
      double error =
          kUlps * format.epsilon *
          std::max(getMagnitude(approximation.scale, y), format.smallestNormal);
      if (approximation.flushes)
        error += format.smallestNormal;
      return {y - error, y + error};
    };
    return roundTo(type, mapEnds(approximation.function(x), allowError));
  };
}

/// Whether the divisor may be the `1 + exp(x)` of a sigmoid, once other ops are
/// fused with this one.
bool mayBeSigmoid(arith::DivFOp op) {
  Operation *divisor = op.getRhs().getDefiningOp();
  if (divisor && !isa<arith::AddFOp>(divisor))
    return false;
  return op->getParentOfType<ModuleOp>()
      .walk([](math::ExpOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

/// Whether 1 may be added to the value, as in a GELU, once other ops are fused
/// with its own. The kernel may then leave out its low bits.
bool mayOnlyBeAdded(Value value) {
  return llvm::all_of(value.getUsers(), [](Operation *user) {
    if (isa<arith::ExtFOp, arith::TruncFOp>(user))
      return mayOnlyBeAdded(user->getResult(0));
    if (user->hasTrait<OpTrait::IsTerminator>())
      return !isa<func::ReturnOp>(user) &&
             !llvm::all_of(user->getParentOp()->getUsers(),
                           llvm::IsaPred<func::ReturnOp>);
    return isa<arith::AddFOp, arith::SubFOp, math::FmaOp>(user);
  });
}

/// The nearest f32, or its neighbour where a remainder would underflow.
Interval divideF32(Operands x) {
  constexpr double kTiny = 0x1p-100;
  Interval nearest = roundTo(ElementType::F32, divide(x));
  bool isZero = x[0].isExact() && x[0].low == 0;
  if (isZero || std::min(abs(x[0]).low, abs(nearest).low) >= kTiny)
    return nearest;
  return mapEnds(nearest, [](double y) -> Interval {
    if (!std::isfinite(y))
      return y;
    return {std::nextafter(float(y), -INFINITY),
            std::nextafter(float(y), INFINITY)};
  });
}

ScalarFunction compare(arith::CmpFPredicate predicate) {
  return [=](Operands x) {
    auto holds = [&](double a, double b) -> double {
      return arith::applyCmpPredicate(predicate, APFloat(a), APFloat(b));
    };
    if (x[0].isUnknown() || x[1].isUnknown())
      return Interval(0, 1);
    Interval result = mapEnds(x[0], x[1], holds);
    bool mayBeEqual = x[0].low <= x[1].high && x[1].low <= x[0].high;
    return mayBeEqual ? join(result, holds(0, 0)) : result;
  };
}

/// For `isnan` and its kin. Each holds on one range of magnitudes.
ScalarFunction classify(Operation *op, ElementType type) {
  FloatFormat format = getFloatFormat(type);
  bool asksNaN = isa<math::IsNaNOp>(op), asksInfinity = isa<math::IsInfOp>(op);
  double least = isa<math::IsNormalOp>(op) ? format.smallestNormal : 0;
  return [=](Operands x) {
    auto holds = [&](double magnitude) -> double {
      if (asksNaN || asksInfinity)
        return asksNaN ? std::isnan(magnitude) : std::isinf(magnitude);
      return std::isfinite(magnitude) && magnitude >= least;
    };
    Interval magnitude = abs(roundTo(type, x[0]));
    if (magnitude.isUnknown())
      return Interval(0, 1);
    Interval ends = mapEnds(magnitude, holds);
    return magnitude.contains(least) ? join(ends, holds(least)) : ends;
  };
}

} // namespace

/// For an op with a float as its result, as if that had this type.
static ScalarFunction getRounded(Operation *op, unsigned position,
                                 ElementType type) {
  if (auto truncation = dyn_cast<arith::TruncFOp>(op))
    if (auto mode = truncation.getRoundingmode();
        mode && mode != arith::RoundingMode::to_nearest_even) {
      if (runtime::getByteWidth(type) == 1)
        return {};
      return [=](Operands x) {
        return mapEnds(x[0], std::bind_front(roundInMode, type, int(*mode)));
      };
    }

  if (isa<arith::MulFOp>(op))
    return [=](Operands x) {
      Interval product = x[0] * x[1];
      return join(product, roundTo(type, product));
    };
  // An f8E8M0FNU has no sign, and a wider range than some wider types.
  if (isa<arith::ExtFOp, arith::NegFOp>(op) &&
      (type == ElementType::F8E8M0FNU ||
       getBufferType(op->getOperand(0).getType()) == ElementType::F8E8M0FNU))
    return [=](Operands x) { return roundTo(type, x[0]); };
  // These two let an unrounded product through.
  if (isa<arith::ExtFOp>(op))
    return [](Operands x) { return x[0]; };
  if (isa<arith::NegFOp>(op))
    return [](Operands x) { return -x[0]; };

  // A narrow float may be computed in f32, and rounded again.
  if (isa<math::FmaOp>(op) && runtime::getByteWidth(type) < 4)
    return [=](Operands x) {
      Interval exact = x[0] * x[1] + x[2];
      return roundTo(type, join(exact, roundTo(ElementType::F32, exact)));
    };

  StringRef name = op->getName().getStringRef();
  if (isa<math::SincosOp>(op))
    name = position == 0 ? "math.sin" : "math.cos";
  if (auto flags = dyn_cast<arith::ArithFastMathInterface>(op);
      flags && flags.getFastMathFlagsAttr() &&
      bitEnumContainsAll(flags.getFastMathFlagsAttr().getValue(),
                         arith::FastMathFlags::afn))
    if (Approximation found = getRoughApproximation(name); found.function)
      return approximate(found, type);
  if (auto division = dyn_cast<arith::DivFOp>(op);
      division && type == ElementType::F32)
    return mayBeSigmoid(division)
               ? approximate({divide, Scale::Twice, true}, type)
               : divideF32;
  if (Function function = getCorrectlyRounded(name))
    return [=](Operands x) { return roundTo(type, function(x)); };
  bool isRough =
      isa<math::TanhOp, math::ErfOp>(op) && mayOnlyBeAdded(op->getResult(0));
  if (Function function = getApproximated(name))
    return approximate({function, isRough ? Scale::AtLeastOne : Scale::Result},
                       type);
  return {};
}

ScalarFunction getFloatFunction(Operation *op, unsigned position) {
  if (isa<math::IsNaNOp, math::IsInfOp, math::IsFiniteOp, math::IsNormalOp>(op))
    return classify(op, *getBufferType(op->getOperand(0).getType()));
  if (auto comparison = dyn_cast<arith::CmpFOp>(op))
    return compare(comparison.getPredicate());
  std::optional<ElementType> result = getBufferType(op->getResult(0).getType());
  if (!result)
    return {};
  if (auto type = op->getAttrOfType<TypeAttr>(kRoundsElsewhere))
    return [format =
                getFloatFormat(*getBufferType(type.getValue()))](Operands x) {
      return mapEnds(-x[0], [&](double y) -> Interval {
        double error =
            format.epsilon / 2 * std::max(std::fabs(y), format.smallestNormal);
        return std::isfinite(y) && y != 0 ? Interval(y - error, y + error) : y;
      });
    };
  if (auto share = op->getAttrOfType<FloatAttr>(kSubnormalError))
    return [share = share.getValueAsDouble(),
            least = getFloatFormat(*getBufferType(op->getOperand(0).getType()))
                        .smallestNormal](Operands x) {
      Interval size = abs(x[0]);
      double error = size.high > 0 && size.low < least ? share * least : 0;
      return error == 0 ? x[0] : x[0] + Interval(-error, error);
    };
  ScalarFunction function = getRounded(op, position, *result);
  // What may skip its rounding lies anywhere between that and the true value.
  if (function && op->hasAttr(kMaySkipRounding))
    function = [rounded = function,
                wide = getRounded(op, position,
                                  isa<arith::DivFOp, arith::MulFOp>(op)
                                      ? ElementType::F64
                                      : ElementType::F32)](Operands x) {
      return join(rounded(x), wide(x));
    };
  if (!op->hasAttr(kRoundsShift))
    return function;
  return [=](Operands x) {
    constexpr double kLargest = 0x1p16;
    Interval shift = abs(x[1]);
    double error = shift.low <= kLargest
                       ? std::min(shift.high, kLargest) * FLT_EPSILON / 2
                       : 0;
    return function(x) + Interval(-error, error);
  };
}

} // namespace heddle::reference
