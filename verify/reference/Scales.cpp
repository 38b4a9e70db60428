#include "verify/reference/Scales.h"

#include "verify/reference/Dataflow.h"
#include "verify/reference/Online.h"
#include "verify/reference/Sum.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace heddle::reference {

/// Whether a term is still a product of the value's own sources.
static bool keepsFactors(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || isa<ShapedType>(value.getType()))
    return !isReduction(op);
  return isa<arith::MulFOp, arith::ExtFOp, arith::TruncFOp>(op) &&
         value.getType().getIntOrFloatBitWidth() >= 16;
}

static bool isScaled(Value value) {
  return llvm::any_of(findSources(value, keepsFactors), [](Value source) {
    return source.getDefiningOp<arith::MulFOp>() != nullptr;
  });
}

void allowFactoredScales(ModuleOp payload, int64_t fp8Step) {
  Builder b(payload);
  payload.walk([&](linalg::LinalgOp sum) {
    auto add = isReduction(sum) && sum.getNumDpsInits() == 1
                   ? sum.getBlock()
                         ->back()
                         .getOperand(0)
                         .getDefiningOp<arith::AddFOp>()
                   : nullptr;
    if (!add)
      return;
    Value term =
        add->getOperand(add.getLhs() == sum.getBlock()->getArguments().back());
    auto product = term.getDefiningOp<arith::MulFOp>();
    if (!product || llvm::none_of(product->getOperands(), isScaled))
      return;
    for (Value factor : findSources(term, keepsFactors)) {
      Operation *op = factor.getDefiningOp();
      if (isa_and_present<arith::MulFOp, arith::TruncFOp>(op) &&
          keepsFactors(factor) && isScaled(factor))
        op->setAttr(kMaySkipRounding, b.getUnitAttr());
      if (fp8Step == 0 || !isa_and_present<arith::ExtFOp>(op) ||
          !op->getOperandTypes()[0].isFloat(8))
        continue;
      sum->setAttr(kIsScaled, b.getUnitAttr());
      // The other factor may be subnormal too, and count 8 times its size.
      op->setAttr(kSubnormalError,
                  b.getF64FloatAttr(8 * getFp8StepLoss(double(fp8Step))));
    }
  });
}

} // namespace heddle::reference
