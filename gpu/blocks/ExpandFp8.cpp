// LLVM has no fp8, so it is storage alone, and arithmetic happens in f32. Where
// the target has instructions for a type, its conversions to and from f32 are
// left for the platform. Elsewhere they are integer arithmetic on the bits.
// The same goes for the two types of Microscaling.h.

#include "gpu/blocks/Microscaling.h"
#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace heddle::tile {
namespace {

class Converter {
public:
  Converter(Operation *op, Type narrow, const Target &target);

  Value extend(Value narrow);
  /// Rounds to the nearest, ties to even.
  Value truncate(Value wide);

private:
  static constexpr int kWideFraction = 23, kWideBias = 127;
  static constexpr int64_t kSign = 0x80, kWideInfinity = 0x7f800000;

  template <typename Op>
  Value make(Value lhs, int64_t rhs) {
    return Op::create(b, lhs, constant(rhs));
  }
  Value constant(int64_t value) {
    return arith::ConstantOp::create(b, b.getI32IntegerAttr(int32_t(value)));
  }
  Value compare(arith::CmpIPredicate predicate, Value lhs, int64_t rhs) {
    return arith::CmpIOp::create(b, predicate, lhs, constant(rhs));
  }
  Value select(Value condition, Value yes, Value no) {
    return arith::SelectOp::create(b, condition, yes, no);
  }
  Value asFloat(Value bits) {
    return arith::BitcastOp::create(b, b.getF32Type(), bits);
  }
  Value asBits(Value value) {
    return arith::BitcastOp::create(b, b.getI32Type(), value);
  }
  /// The bits of 2 to this power.
  static int64_t getPower(int exponent) {
    return int64_t{exponent + kWideBias} << kWideFraction;
  }

  ImplicitLocOpBuilder b;
  FloatType type;
  int fraction, bias;
  /// Codes. With no negative zero, its code is the one NaN.
  int64_t largest, nan;
  bool hasInfinity, isNative;
};

} // namespace

static bool hasInstructions(const Target &target, Type type) {
  bool isOcp = isa<Float8E4M3FNType, Float8E5M2Type>(type);
  if (target.vendor == Vendor::NVIDIA)
    return isOcp && target.generation >= 89;
  return isOcp ? target.generation == 950 || target.generation >= 1200
               : target.generation == 942;
}

Converter::Converter(Operation *op, Type narrow, const Target &target)
    : b(op->getLoc(), op), type(cast<FloatType>(narrow)),
      isNative(hasInstructions(target, narrow)) {
  const llvm::fltSemantics &semantics = type.getFloatSemantics();
  auto getCode = [](const APFloat &value) {
    return int64_t(value.bitcastToAPInt().getZExtValue());
  };
  fraction = int(APFloat::semanticsPrecision(semantics)) - 1;
  bias = 1 - APFloat::semanticsMinExponent(semantics);
  largest = getCode(APFloat::getLargest(semantics));
  nan = getCode(APFloat::getNaN(semantics));
  hasInfinity = APFloat::semanticsHasInf(semantics);
}

Value Converter::extend(Value narrow) {
  if (isNative)
    return arith::ExtFOp::create(b, b.getF32Type(), narrow);
  using enum arith::CmpIPredicate;
  Value code = arith::ExtUIOp::create(
      b, b.getI32Type(), arith::BitcastOp::create(b, b.getI8Type(), narrow));
  Value magnitude = make<arith::AndIOp>(code, kSign - 1);
  // In an f32's fields, the bits are right but for the bias, subnormals too.
  Value bits = asBits(arith::MulFOp::create(
      b, asFloat(make<arith::ShLIOp>(magnitude, kWideFraction - fraction)),
      asFloat(constant(getPower(kWideBias - bias)))));
  Value isNaN =
      nan == kSign ? compare(eq, code, nan) : compare(ugt, magnitude, largest);
  bits =
      select(isNaN, constant(kWideInfinity | 1 << (kWideFraction - 1)), bits);
  if (hasInfinity)
    bits = select(compare(eq, magnitude, largest + 1), constant(kWideInfinity),
                  bits);
  return asFloat(arith::OrIOp::create(
      b, bits, make<arith::ShLIOp>(make<arith::AndIOp>(code, kSign), 24)));
}

Value Converter::truncate(Value wide) {
  if (isNative)
    return arith::TruncFOp::create(b, type, wide);
  using enum arith::CmpIPredicate;
  Value bits = asBits(wide), magnitude = make<arith::AndIOp>(bits, INT32_MAX);
  int dropped = kWideFraction - fraction;

  Value rebiased = make<arith::SubIOp>(magnitude, getPower(-bias));
  Value odd = make<arith::AndIOp>(make<arith::ShRUIOp>(rebiased, dropped), 1);
  Value normal = make<arith::ShRUIOp>(
      arith::AddIOp::create(
          b, make<arith::AddIOp>(rebiased, (1 << (dropped - 1)) - 1), odd),
      dropped);
  // Adding a number whose last place is the least subnormal rounds to that
  // place.
  int64_t anchor = getPower(1 - bias + dropped);
  Value subnormal = make<arith::SubIOp>(
      asBits(arith::AddFOp::create(b, asFloat(magnitude),
                                   asFloat(constant(anchor)))),
      anchor);

  Value code =
      select(compare(ult, magnitude, getPower(1 - bias)), subnormal, normal);
  Value sign = make<arith::AndIOp>(make<arith::ShRUIOp>(bits, 24), kSign);
  if (nan == kSign)
    sign = select(compare(eq, code, 0), code, sign);
  code = select(compare(ugt, code, largest),
                constant(hasInfinity ? largest + 1 : nan), code);
  code = select(compare(ugt, magnitude, kWideInfinity), constant(nan), code);
  return arith::BitcastOp::create(
      b, type,
      arith::TruncIOp::create(b, b.getI8Type(),
                              arith::OrIOp::create(b, code, sign)));
}

static bool isSmall(Type type) {
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() <= 8;
}

static Value resize(OpBuilder &b, Value value, Type type) {
  return convertScalarToDtype(b, value.getLoc(), value, type,
                              /*isUnsignedCast=*/false);
}

/// An operand of `op` as an f32, or as the op's own result if that is cheaper.
static Value extend(Operation *op, Value narrow, const Target &target) {
  Type result = op->getResultTypes()[0];
  FloatBuilder b(op, isa<arith::ExtFOp>(op) && result.isFloat(16) &&
                             isa<Float4E2M1FNType>(narrow.getType())
                         ? result
                         : Float32Type::get(op->getContext()));
  if (isa<Float4E2M1FNType>(narrow.getType()))
    return extendF4(b, narrow);
  if (isa<Float8E8M0FNUType>(narrow.getType()))
    return extendScale(b, narrow);
  return Converter(op, narrow.getType(), target).extend(narrow);
}

/// An f32 as the result of `op`.
static Value truncate(Operation *op, Value wide, const Target &target) {
  Type type = op->getResultTypes()[0];
  FloatBuilder b(op, wide.getType());
  if (isa<Float4E2M1FNType>(type))
    return truncateToF4(b, wide);
  if (isa<Float8E8M0FNUType>(type))
    return truncateToScale(b, wide);
  return Converter(op, type, target).truncate(wide);
}

static void expand(Operation *op, const Target &target) {
  OpBuilder b(op);
  for (OpOperand &operand : op->getOpOperands())
    if (isSmall(operand.get().getType()))
      operand.set(extend(op, operand.get(), target));
  Type type = op->getResultTypes()[0];
  if (isa<arith::ExtFOp, arith::TruncFOp>(op)) {
    Value wide =
        resize(b, op->getOperand(0), isSmall(type) ? b.getF32Type() : type);
    replace(op, isSmall(type) ? truncate(op, wide, target) : wide);
  } else if (isSmall(type)) {
    Value wide = b.clone(*op)->getResult(0);
    wide.setType(b.getF32Type());
    replace(op, truncate(op, wide, target));
  }
}

LogicalResult expandFp8(KernelOp kernel, const Target &target) {
  for (Operation *op : collect<Operation *>(kernel)) {
    bool computes =
        isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
        !isa<arith::ConstantOp, arith::SelectOp, arith::BitcastOp>(op);
    if (computes && (llvm::any_of(op->getOperandTypes(), isSmall) ||
                     llvm::any_of(op->getResultTypes(), isSmall)))
      expand(op, target);
  }
  return success();
}

} // namespace heddle::tile
