// Functions of scalar floats, built of what every target has.
//
// That includes a few approximate instructions, which an f32 op with
// `fastmath<afn>` stands for until a platform replaces it. All but the last
// take a subnormal for zero, and give zero for one.
//
//     op                 NVIDIA's error    AMD's
//     math.exp2          2 ulps            1 ulp
//     arith.divf 1, x    1 ulp             1 ulp
//     math.rsqrt         2^-22.9           1 ulp
//     math.tanh          2^-11             It has none
//
// The functions that models use most are computed in f32. The others are their
// textbook identities in f64, which has the digits and the range to spare, so
// the one rounding at the end is all their error.

#ifndef HEDDLE_GPU_BLOCKS_FLOATFUNCTIONS_H
#define HEDDLE_GPU_BLOCKS_FLOATFUNCTIONS_H

#include "gpu/Target.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace heddle::tile {

/// Builds before an op, so that a formula reads as one.
class FloatBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using Value = mlir::Value;
  using Predicate = mlir::arith::CmpFPredicate;

  FloatBuilder(mlir::Operation *op, mlir::Type type)
      : ImplicitLocOpBuilder(op->getLoc(), op),
        type(llvm::cast<mlir::FloatType>(type)) {}

  /// A value, or a number that becomes a constant of the builder's type.
  struct Operand {
    Operand(Value value) : value(value) {}
    Operand(double number) : number(number) {}

    Value value;
    double number = 0;
  };

  Value get(Operand x) {
    return x.value ? x.value
                   : mlir::arith::ConstantOp::create(
                         *this, getFloatAttr(type, x.number));
  }

  template <typename Op, typename... Operands>
  Value make(Operands... operands) {
    return std::apply(
        [&](auto... values) { return Op::create(*this, values...); },
        std::array{get(operands)...});
  }

  Value add(Operand x, Operand y) { return make<mlir::arith::AddFOp>(x, y); }
  Value sub(Operand x, Operand y) { return make<mlir::arith::SubFOp>(x, y); }
  Value mul(Operand x, Operand y) { return make<mlir::arith::MulFOp>(x, y); }
  Value div(Operand x, Operand y) { return make<mlir::arith::DivFOp>(x, y); }
  Value sqrt(Operand x) { return make<mlir::math::SqrtOp>(x); }
  Value neg(Operand x) { return make<mlir::arith::NegFOp>(x); }
  Value abs(Operand x) { return make<mlir::math::AbsFOp>(x); }
  Value fma(Operand x, Operand y, Operand z) {
    return make<mlir::math::FmaOp>(x, y, z);
  }
  Value copySign(Operand magnitude, Operand sign) {
    return make<mlir::math::CopySignOp>(magnitude, sign);
  }
  /// A NaN becomes `low`.
  Value clamp(Value x, double low, double high) {
    return make<mlir::arith::MinNumFOp>(make<mlir::arith::MaxNumFOp>(x, low),
                                        high);
  }
  Value compare(Predicate predicate, Value x, Operand y) {
    return mlir::arith::CmpFOp::create(*this, predicate, x, get(y));
  }
  Value select(Value condition, Operand yes, Operand no) {
    return make<mlir::arith::SelectOp>(condition, yes, no);
  }

  /// True of -0 too.
  Value hasSign(Value x) {
    return compare(Predicate::OLT, copySign(1.0, x), 0.0);
  }
  /// `y`, unless `x` is a NaN.
  Value keepNaN(Value x, Value y) {
    return select(compare(Predicate::UNO, x, x), x, y);
  }

  Value convert(Value x, mlir::Type to);
  /// By Horner's rule, from the highest power down.
  Value evaluate(llvm::ArrayRef<double> coefficients, Value x);
  /// The sum of `getCoefficient(k) * x^k`, for `k` below `terms`.
  Value sumSeries(int terms, llvm::function_ref<double(int)> getCoefficient,
                  Value x);
  /// `formula` of an f32, computed in f64.
  Value inF64(Value x,
              llvm::function_ref<Value(FloatBuilder &, Value)> formula);

  /// The bits of a float as an integer, and the reverse.
  Value toBits(Value x);
  Value fromBits(Value bits);
  /// An integer constant of the same type as `like`.
  Value getInteger(Value like, int64_t number);

  /// Applies `update` to the values for as long as `goesOn`.
  mlir::ValueRange
  repeat(mlir::ValueRange initial,
         llvm::function_ref<Value(mlir::ValueRange)> goesOn,
         llvm::function_ref<llvm::SmallVector<Value>(mlir::ValueRange)> update);

  /// One of the approximate instructions.
  template <typename Op, typename... Operands>
  Value approximate(Operands... operands) {
    Value result = make<Op>(operands...);
    result.getDefiningOp<Op>().setFastmath(mlir::arith::FastMathFlags::afn);
    return result;
  }
  Value approximateReciprocal(Value x) {
    return approximate<mlir::arith::DivFOp>(1.0, x);
  }

  mlir::FloatType type;
};

/// Replaces an elementwise op on vectors with one for each element. A script's
/// own launch may hold such ops.
void takeApart(mlir::Operation *op);

/// Keeps the op if there is no replacement.
void replace(mlir::Operation *op, mlir::Value replacement);

/// e^x of an f64, to 13 digits. It saturates at e^±700, and loses a NaN.
mlir::Value buildExp(FloatBuilder &b, mlir::Value x);
/// ln x of an f32, or of an f64 that is not subnormal, to 13 digits.
mlir::Value buildLog(FloatBuilder &b, mlir::Value x);

/// Whether the payload lets the op be less accurate.
inline bool allowsApproximation(mlir::Operation *op) {
  auto flags = llvm::dyn_cast<mlir::arith::ArithFastMathInterface>(op);
  return flags && flags.getFastMathFlagsAttr() &&
         bitEnumContainsAll(flags.getFastMathFlagsAttr().getValue(),
                            mlir::arith::FastMathFlags::afn);
}

/// Each of these builds what replaces the op, or returns null to leave it.

/// `exp`, `exp2`, `expm1`, `sinh`, `cosh`, `tanh`, `erf` and `erfc` of f32.
mlir::Value expandExponential(mlir::Operation *op, const Target &target);

/// The logarithms, and the inverse hyperbolic functions, of f32.
mlir::Value expandLogarithm(mlir::Operation *op);

/// `powf`, `fpowi`, `rsqrt` and `cbrt` of f32, and small constant powers of
/// f64.
mlir::Value expandPower(mlir::Operation *op);

/// The circular functions and their inverses, of f32.
mlir::Value expandTrigonometry(mlir::Operation *op);

/// Looks for `exp` in the divisor, so it comes before that is expanded.
mlir::Value expandDivision(mlir::arith::DivFOp op, const Target &target);

/// C's `fmod`, which is exact.
mlir::Value expandRemainder(mlir::arith::RemFOp op);

} // namespace heddle::tile

#endif // HEDDLE_GPU_BLOCKS_FLOATFUNCTIONS_H
