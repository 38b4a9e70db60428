// `math` functions become the hardware's instructions and plain arithmetic, so
// that a kernel needs no vendor's device library.

#include "gpu/blocks/FloatFunctions.h"
#include "gpu/blocks/Passes.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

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
  SmallVector<Operation *> functions = findForeignOps(kernel);
  llvm::for_each(functions, widen);

  // A power may become a division, and a division looks for an exponential.
  SmallVector<Operation *> others;
  for (Operation *op : functions) {
    if (Value replacement = expandPower(op))
      replace(op, replacement);
    else
      others.push_back(op);
  }
  for (auto op : collect<arith::RemFOp>(kernel))
    replace(op, expandRemainder(op));
  for (auto op : collect<arith::DivFOp>(kernel))
    replace(op, expandDivision(op, target));

  for (Operation *op : others) {
    Value replacement = expandExponential(op, target);
    replacement = replacement ? replacement : expandLogarithm(op);
    replacement = replacement ? replacement : expandTrigonometry(op);
    if (!replacement)
      return emitError(op->getLoc())
             << "cannot compile " << op->getName() << " of "
             << op->getOperandTypes()[0] << " for a GPU; compute it in f32";
    replace(op, replacement);
  }
  return success();
}

} // namespace heddle::tile
