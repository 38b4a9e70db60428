// `math` ops become the hardware's instructions or upstream's polynomials, so
// that a kernel needs no vendor's device library.

#include "gpu/blocks/FloatFunctions.h"
#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <numbers>

using namespace mlir;

namespace heddle::tile {

/// Whether LLVM has an instruction or an exact expansion on every target.
static bool isNative(Operation *op) {
  if (isa<math::RsqrtOp>(op))
    return getElementTypeOrSelf(op->getResult(0)).isF64();
  return isa<math::AbsFOp, math::AbsIOp, math::CeilOp, math::CopySignOp,
             math::CountLeadingZerosOp, math::CountTrailingZerosOp,
             math::CtPopOp, math::FloorOp, math::FmaOp, math::IsFiniteOp,
             math::IsNaNOp, math::RoundEvenOp, math::RoundOp, math::SqrtOp,
             math::TruncOp>(op);
}

static SmallVector<Operation *> findForeignOps(KernelOp kernel) {
  SmallVector<Operation *> ops = collect<Operation *>(kernel);
  llvm::erase_if(ops, [](Operation *op) {
    return !isa<math::MathDialect>(op->getDialect()) || isNative(op);
  });
  return ops;
}

static Value getConstant(ImplicitLocOpBuilder &b, Value like, double value) {
  return arith::ConstantOp::create(b, b.getFloatAttr(like.getType(), value));
}

/// A script's own launch may compute on vectors.
static void takeApart(Operation *op) {
  auto type = dyn_cast<VectorType>(op->getResultTypes()[0]);
  if (!type)
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value result = arith::ConstantOp::create(b, b.getZeroAttr(type));
  for (int64_t i = 0; i < type.getNumElements(); ++i) {
    SmallVector<int64_t> at = delinearize(i, computeStrides(type.getShape()));
    SmallVector<Value> elements;
    for (Value operand : op->getOperands())
      elements.push_back(vector::ExtractOp::create(b, operand, at));
    Operation *scalar = b.clone(*op);
    scalar->setOperands(elements);
    scalar->getResult(0).setType(type.getElementType());
    result = vector::InsertOp::create(b, scalar->getResult(0), result, at);
  }
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
}

/// Keeps the op if there is no replacement.
static void replace(Operation *op, Value replacement) {
  if (!replacement)
    return;
  op->getResult(0).replaceAllUsesWith(replacement);
  op->erase();
}

/// Narrow floats are computed in f32, and rounded once.
static void widen(Operation *op) {
  auto type = dyn_cast<FloatType>(op->getResultTypes()[0]);
  if (!type || type.getWidth() >= 32)
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  for (OpOperand &operand : op->getOpOperands())
    if (operand.get().getType() == type)
      operand.set(b.createOrFold<arith::ExtFOp>(b.getF32Type(), operand.get()));
  op->getResult(0).setType(b.getF32Type());
  b.setInsertionPointAfter(op);
  auto narrow = arith::TruncFOp::create(b, type, op->getResult(0));
  op->getResult(0).replaceAllUsesExcept(narrow, narrow);
}

/// The polynomials reduce an angle in f32, which loses a large one's digits.
static void reduceAngle(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value angle = arith::ExtFOp::create(b, b.getF64Type(), op->getOperand(0));
  Value turns = math::RoundEvenOp::create(
      b, arith::MulFOp::create(
             b, angle, getConstant(b, angle, std::numbers::inv_pi / 2)));
  angle = math::FmaOp::create(
      b, turns, getConstant(b, angle, -2 * std::numbers::pi), angle);
  op->setOperand(0, arith::TruncFOp::create(b, b.getF32Type(), angle));
}

/// Upstream's `exp(y * log(x))` is NaN for any negative `x`, and for 0 to the
/// 0.
static Value expandPower(ImplicitLocOpBuilder &b, Value x, Value y) {
  using enum arith::CmpFPredicate;
  auto compare = [&](arith::CmpFPredicate predicate, Value lhs, double rhs) {
    return arith::CmpFOp::create(b, predicate, lhs, getConstant(b, x, rhs));
  };
  auto isWhole = [&](Value value) {
    return arith::CmpFOp::create(b, OEQ, math::FloorOp::create(b, value),
                                 value);
  };
  Value magnitude = math::AbsFOp::create(b, x);
  Value power = math::ExpOp::create(
      b, arith::MulFOp::create(b, y, math::LogOp::create(b, magnitude)));
  Value negative = arith::SelectOp::create(
      b, isWhole(arith::MulFOp::create(b, y, getConstant(b, x, 0.5))), power,
      arith::NegFOp::create(b, power));
  negative =
      arith::SelectOp::create(b, isWhole(y), negative, getConstant(b, x, NAN));
  power = arith::SelectOp::create(b, compare(OLT, x, 0), negative, power);
  return arith::SelectOp::create(
      b, arith::OrIOp::create(b, compare(OEQ, y, 0), compare(OEQ, x, 1)),
      getConstant(b, x, 1), power);
}

/// Upstream's cube root is off by 10 ulps, which a step of Newton's mends.
static Value expandCubeRoot(ImplicitLocOpBuilder &b, Value x) {
  Value rough = math::CbrtOp::create(b, x);
  Value excess = arith::SubFOp::create(
      b, rough,
      arith::DivFOp::create(b, x, arith::MulFOp::create(b, rough, rough)));
  Value refined =
      math::FmaOp::create(b, excess, getConstant(b, x, -1.0 / 3), rough);
  return arith::SelectOp::create(b, math::IsFiniteOp::create(b, refined),
                                 refined, rough);
}

/// Upstream's arctangent is off by 40 ulps. Halving the angle twice, by
/// tan(a / 2) = t / (1 + sqrt(1 + t^2)), leaves |t| < 0.42 for Taylor's series.
static Value expandArctangent(ImplicitLocOpBuilder &b, Value x) {
  constexpr double kSaturated = 1e10;
  constexpr int kLastPower = 17;
  Value one = getConstant(b, x, 1);
  Value t = arith::MinimumFOp::create(b, math::AbsFOp::create(b, x),
                                      getConstant(b, x, kSaturated));
  for (int halving = 0; halving < 2; ++halving) {
    Value secant = math::SqrtOp::create(b, math::FmaOp::create(b, t, t, one));
    t = arith::DivFOp::create(b, t, arith::AddFOp::create(b, one, secant));
  }
  Value ratio = arith::NegFOp::create(b, arith::MulFOp::create(b, t, t));
  Value sum = getConstant(b, x, 4.0 / kLastPower);
  for (int power = kLastPower - 2; power > 0; power -= 2)
    sum = math::FmaOp::create(b, sum, ratio, getConstant(b, x, 4.0 / power));
  return math::CopySignOp::create(b, arith::MulFOp::create(b, sum, t), x);
}

/// What upstream's patterns lack, or get wrong.
static void prepare(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value x = op->getOperand(0), replacement;
  if (!x.getType().isF32())
    return;
  APFloat exponent(0.0F);
  if (isa<math::SinOp, math::CosOp, math::TanOp>(op))
    reduceAngle(op);
  else if (isa<math::CbrtOp>(op))
    replacement = expandCubeRoot(b, x);
  else if (isa<math::AtanOp>(op))
    replacement = expandArctangent(b, x);
  else if (isa<math::Log10Op>(op))
    replacement = arith::MulFOp::create(
        b, math::LogOp::create(b, x), getConstant(b, x, std::numbers::log10e));
  else if (isa<math::FPowIOp>(op) &&
           !matchPattern(op->getOperand(1), m_Constant()))
    replacement = expandPower(
        b, x, arith::SIToFPOp::create(b, x.getType(), op->getOperand(1)));
  else if (isa<math::PowFOp>(op) &&
           !(matchPattern(op->getOperand(1), m_ConstantFloat(&exponent)) &&
             (exponent.isExactlyValue(2) || exponent.isExactlyValue(3))))
    replacement = expandPower(b, x, op->getOperand(1));
  replace(op, replacement);
}

static void applyUpstreamExpansions(KernelOp kernel) {
  RewritePatternSet patterns(kernel.getContext());
  populateMathPolynomialApproximationPatterns(patterns, [](StringRef name) {
    return !llvm::is_contained({"math.erf", "math.exp", "math.tanh"}, name);
  });
  math::populateExpansionPatterns(patterns,
                                  {"acosh", "asinh", "atanh", "clampf", "cosh",
                                   "fpowi", "powf", "sinh", "tan"});
  (void)applyOpPatternsGreedily(
      findForeignOps(kernel), std::move(patterns),
      GreedyRewriteConfig().setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps));
}

/// Front ends write a constant as `sqrt(2)`, or as the truncation of an f64.
static void foldConstants(KernelOp kernel) {
  SmallVector<Operation *> ops = collect<Operation *>(kernel);
  llvm::erase_if(ops, [](Operation *op) {
    return !isa<math::SqrtOp, arith::TruncFOp, arith::ExtFOp>(op);
  });
  (void)applyOpPatternsGreedily(ops, {},
                                GreedyRewriteConfig().setStrictness(
                                    GreedyRewriteStrictness::ExistingOps));
}

LogicalResult expandMath(KernelOp kernel, const Target &target) {
  llvm::for_each(findForeignOps(kernel), takeApart);
  for (Operation *op : collect<Operation *>(kernel))
    if (isa<arith::DivFOp, arith::RemFOp>(op))
      takeApart(op);
  foldConstants(kernel);
  for (Operation *op : findForeignOps(kernel)) {
    widen(op);
    prepare(op);
  }
  applyUpstreamExpansions(kernel);

  for (auto op : collect<arith::RemFOp>(kernel))
    replace(op, expandRemainder(op));
  for (auto op : collect<arith::DivFOp>(kernel))
    replace(op, expandDivision(op, target));
  for (Operation *op : findForeignOps(kernel)) {
    Value replacement = expandWithInstructions(op, target);
    if (!replacement)
      return emitError(op->getLoc())
             << "cannot compile " << op->getName() << " of "
             << op->getOperandTypes()[0] << " for a GPU";
    replace(op, replacement);
  }
  return success();
}

} // namespace heddle::tile
