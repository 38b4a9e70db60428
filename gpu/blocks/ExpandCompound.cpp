// The scalar ops that LLVM lacks, and that are a few simpler ones at any type.

#include "gpu/blocks/FloatFunctions.h"
#include "gpu/blocks/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle::tile {

using enum arith::CmpFPredicate;

static bool isKnown(Type type) {
  Type element = getElementTypeOrSelf(type);
  return !isa<FloatType>(element) ||
         isa<Float16Type, BFloat16Type, Float32Type, Float64Type,
             Float8E4M3FNType, Float8E5M2Type, Float8E4M3FNUZType,
             Float8E5M2FNUZType, Float8E8M0FNUType, Float4E2M1FNType>(element);
}

static LogicalResult checkIsKnown(Operation *op) {
  // A payload's normalization has expanded all that have a meaning.
  if (isa<arith::ScalingExtFOp, arith::ScalingTruncFOp>(op))
    return emitError(op->getLoc())
           << "cannot compile " << op->getName()
           << " with these types; convert, and multiply or divide by the scale";
  for (Type type : llvm::concat<Type>(llvm::to_vector(op->getOperandTypes()),
                                      llvm::to_vector(op->getResultTypes())))
    if (!isKnown(type))
      return emitError(op->getLoc()) << "cannot compute with " << type;
  return success();
}

/// A payload may let LLVM do more, such as regroup a sum or assume that nothing
/// is a NaN. But no bound would hold for the result.
static void limitFastMath(arith::ArithFastMathInterface op) {
  using enum arith::FastMathFlags;
  if (arith::FastMathFlagsAttr flags = op.getFastMathFlagsAttr())
    op->setAttr(op.getFastMathAttrName(),
                arith::FastMathFlagsAttr::get(
                    op.getContext(), flags.getValue() & (contract | afn)));
}

static void split(math::SincosOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  op.getSin().replaceAllUsesWith(
      math::SinOp::create(b, op.getOperand(), op.getFastmath()));
  op.getCos().replaceAllUsesWith(
      math::CosOp::create(b, op.getOperand(), op.getFastmath()));
  op.erase();
}

static Value expandClamp(math::ClampFOp op) {
  FloatBuilder b(op, op.getType());
  return b.make<arith::MaximumFOp>(
      b.make<arith::MinimumFOp>(op.getValue(), op.getMax()), op.getMin());
}

/// By the type's own limits, since not every type has an infinity.
static Value expandClass(Operation *op) {
  FloatBuilder b(op, op->getOperandTypes()[0]);
  const llvm::fltSemantics &semantics = b.type.getFloatSemantics();
  double largest = APFloat::getLargest(semantics).convertToDouble();
  double least = APFloat::getSmallestNormalized(semantics).convertToDouble();
  Value magnitude = b.abs(op->getOperand(0));
  if (isa<math::IsInfOp>(op))
    return b.compare(OGT, magnitude, largest);
  Value isFinite = b.compare(OLE, magnitude, largest);
  return arith::AndIOp::create(b, isFinite, b.compare(OGE, magnitude, least));
}

/// By squaring. A negative power is 0, but for those of 1 and -1.
static Value expandIntegerPower(math::IPowIOp op) {
  using enum arith::CmpIPredicate;
  FloatBuilder b(op, Float32Type::get(op.getContext()));
  Value base = op.getLhs(), exponent = op.getRhs();
  Value zero = b.getInteger(base, 0), one = b.getInteger(base, 1);
  auto compare = [&](Value lhs, arith::CmpIPredicate predicate, Value rhs) {
    return arith::CmpIOp::create(b, predicate, lhs, rhs).getResult();
  };
  Value power = b.repeat(
      {one, base, exponent},
      [&](ValueRange x) { return compare(x[2], ne, zero); },
      [&](ValueRange x) -> SmallVector<Value> {
        Value isOdd = compare(arith::AndIOp::create(b, x[2], one), ne, zero);
        Value product = arith::MulIOp::create(b, x[0], x[1]);
        return {b.select(isOdd, product, x[0]),
                arith::MulIOp::create(b, x[1], x[1]),
                b.select(compare(x[2], eq, one), zero,
                         arith::ShRUIOp::create(b, x[2], one).getResult())};
      })[0];
  Value isUnit = compare(math::AbsIOp::create(b, base), eq, one);
  Value isWhole = arith::OrIOp::create(b, isUnit, compare(exponent, sge, zero));
  return b.select(isWhole, power, zero);
}

LogicalResult expandCompound(KernelOp kernel, const Target &) {
  for (Operation *op : collect<Operation *>(kernel)) {
    if (isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
        !isa<arith::ConstantOp, arith::SelectOp, arith::BitcastOp>(op) &&
        failed(checkIsKnown(op)))
      return failure();
    if (auto flagged = dyn_cast<arith::ArithFastMathInterface>(op))
      limitFastMath(flagged);
    if (auto both = dyn_cast<math::SincosOp>(op))
      split(both);
    else if (isa<math::ClampFOp, math::IsInfOp, math::IsNormalOp,
                 math::IPowIOp>(op))
      takeApart(op);
  }
  for (Operation *op : collect<Operation *>(kernel))
    replace(op, TypeSwitch<Operation *, Value>(op)
                    .Case<math::ClampFOp>(expandClamp)
                    .Case<math::IsInfOp, math::IsNormalOp>(expandClass)
                    .Case<math::IPowIOp>(expandIntegerPower)
                    .Default(Value()));
  return success();
}

} // namespace heddle::tile
