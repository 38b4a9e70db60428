#include "verify/reference/CpuMath.h"

#include "verify/reference/CpuLowering.h"
#include "verify/reference/CpuRewrites.h"
#include "verify/reference/Signature.h"

#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle::reference {

static Type withElement(Value like, Type element) {
  auto vector = dyn_cast<VectorType>(like.getType());
  return vector ? vector.clone(element) : element;
}

static Value expandClass(ImplicitLocOpBuilder &b, Operation *op) {
  Value x = op->getOperand(0);
  const llvm::fltSemantics &semantics =
      cast<FloatType>(getElementTypeOrSelf(x)).getFloatSemantics();
  Value magnitude = math::AbsFOp::create(b, x);
  auto compare = [&](arith::CmpFPredicate predicate, const APFloat &limit) {
    return arith::CmpFOp::create(
        b, predicate, magnitude,
        createScalarOrSplatConstant(b, b.getLoc(), x.getType(), limit));
  };
  using enum arith::CmpFPredicate;
  if (isa<math::IsInfOp>(op))
    return compare(OGT, APFloat::getLargest(semantics));
  return arith::AndIOp::create(
      b, compare(OLE, APFloat::getLargest(semantics)),
      compare(OGE, APFloat::getSmallestNormalized(semantics)));
}

/// LLVM multiplies, and each product rounds.
static Value expandPower(ImplicitLocOpBuilder &b, math::FPowIOp op) {
  Type wide = withElement(op, b.getF64Type());
  Value x = op.getLhs();
  if (x.getType() != wide)
    x = arith::ExtFOp::create(b, wide, x);
  Value power =
      math::PowFOp::create(b, x, arith::SIToFPOp::create(b, wide, op.getRhs()));
  return op.getType() == wide ? power
                              : arith::TruncFOp::create(b, op.getType(), power);
}

/// LLVM takes the mode for a promise about the processor's state.
static void roundOnHost(ImplicitLocOpBuilder &b, arith::TruncFOp op) {
  std::optional<arith::RoundingMode> mode = op.getRoundingmode();
  if (mode == arith::RoundingMode::to_nearest_even)
    op.removeRoundingmodeAttr();
  if (!op.getRoundingmode() || !isa<FloatType>(op.getType()) ||
      op.getType().getIntOrFloatBitWidth() <= 8 || !getBufferType(op.getType()))
    return;
  auto get = [&](auto number) -> Value {
    return arith::ConstantIntOp::create(b, int(number), 32);
  };
  Value x = convertScalarToDtype(b, b.getLoc(), op.getIn(), b.getF64Type(),
                                 /*isUnsignedCast=*/false);
  op.removeRoundingmodeAttr();
  op.getInMutable().set(
      callHost(b, op, kRound, b.getF64Type(),
               {get(*getBufferType(op.getType())), get(*mode), x})
          .getResult(0));
}

/// Out of range the result is undefined, and LLVM would make the best of that.
/// A GPU saturates, which shows if a step has brought such a conversion in.
static Value saturate(ImplicitLocOpBuilder &b, Operation *op) {
  Value x = convertScalarToDtype(b, b.getLoc(), op->getOperand(0),
                                 b.getF64Type(), /*isUnsignedCast=*/false);
  StringRef name =
      isa<arith::FPToSIOp>(op) ? "llvm.fptosi.sat" : "llvm.fptoui.sat";
  return LLVM::CallIntrinsicOp::create(b, op->getResultTypes()[0],
                                       b.getStringAttr(name), x)
      .getResult(0);
}

void prepareMath(ModuleOp module) {
  module.walk([](Operation *op) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    auto replace = [&](ValueRange values) {
      op->replaceAllUsesWith(values);
      op->erase();
    };
    TypeSwitch<Operation *>(op)
        .Case([&](math::ClampFOp clamp) {
          Value below =
              arith::MinimumFOp::create(b, clamp.getValue(), clamp.getMax());
          replace({arith::MaximumFOp::create(b, below, clamp.getMin())});
        })
        .Case([&](math::SincosOp both) {
          replace({math::SinOp::create(b, both.getOperand()),
                   math::CosOp::create(b, both.getOperand())});
        })
        .Case<math::IsInfOp, math::IsNormalOp>(
            [&](auto) { replace(expandClass(b, op)); })
        .Case<arith::FPToSIOp, arith::FPToUIOp>([&](auto conversion) {
          if (isa<IntegerType>(conversion.getType()))
            replace(saturate(b, op));
        })
        .Case([&](math::FPowIOp power) { replace(expandPower(b, power)); })
        .Case([&](arith::TruncFOp truncation) { roundOnHost(b, truncation); });
  });
}

LogicalResult callLibm(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  populateMathToLibmConversionPatterns(patterns);
  ConversionTarget target(*module.getContext());
  target.addIllegalOp<math::ExpM1Op, math::Log1pOp>();
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  return applyPartialConversion(module, target, std::move(patterns));
}

} // namespace heddle::reference
