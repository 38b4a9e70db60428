// Expands the scaled conversions of `arith`, by upstream's patterns.

#include "interpreter/normalize/Steps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Rewrite/PatternApplicator.h"

using namespace mlir;

namespace heddle::interpreter {

static unsigned getWidth(Value value) {
  return getElementTypeOrSelf(value).getIntOrFloatBitWidth();
}

/// Of a scale that is wider than f8E8M0FNU, only the exponent counts. Upstream
/// would write an `arith.truncf`, which its own lowering takes to mean this,
/// but which rounds to the nearest in a kernel.
static Value takeExponent(ImplicitLocOpBuilder &b, Value scale) {
  constexpr int64_t kFractionBits = 23;
  auto like = [&](Type element) -> Type {
    auto shaped = dyn_cast<ShapedType>(scale.getType());
    return shaped ? shaped.clone(element) : element;
  };
  if (getWidth(scale) < 32)
    scale = arith::ExtFOp::create(b, like(b.getF32Type()), scale);
  else if (getWidth(scale) > 32)
    scale = arith::TruncFOp::create(b, like(b.getF32Type()), scale);
  Value bits = arith::BitcastOp::create(b, like(b.getI32Type()), scale);
  Value shift =
      createScalarOrSplatConstant(b, b.getLoc(), bits.getType(), kFractionBits);
  Value exponent = arith::TruncIOp::create(
      b, like(b.getI8Type()), arith::ShRUIOp::create(b, bits, shift));
  return arith::BitcastOp::create(b, like(b.getType<Float8E8M0FNUType>()),
                                  exponent);
}

void expandScaling(ModuleOp payload) {
  RewritePatternSet list(payload.getContext());
  arith::populateExpandScalingExtTruncPatterns(list);
  FrozenRewritePatternSet patterns(std::move(list));
  PatternApplicator applicator(patterns);
  applicator.applyDefaultCostModel();
  PatternRewriter rewriter(payload.getContext());

  payload.walk([&](Operation *op) {
    if (!isa<arith::ScalingExtFOp, arith::ScalingTruncFOp>(op))
      return;
    // The patterns extend the scale to this value's type, which must be wider.
    Value wide =
        isa<arith::ScalingExtFOp>(op) ? op->getResult(0) : op->getOperand(0);
    if (getWidth(wide) <= 8)
      return;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    if (Value scale = op->getOperand(1); getWidth(scale) > 8)
      op->setOperand(1, takeExponent(b, scale));
    (void)applicator.matchAndRewrite(op, rewriter);
  });
}

} // namespace heddle::interpreter
