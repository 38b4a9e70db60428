// Conversions to a float round once, and in the direction that they name.
//
// Every target rounds an f32 to the nearest of a narrower type. What is wider
// is first rounded *to odd*: cut to 24 bits, the last of which is set if any
// were lost. That can never look like a tie, so the second rounding gives what
// a single one would. Another direction is at most a step from the nearest.

#include "gpu/blocks/FloatFunctions.h"
#include "gpu/blocks/Passes.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tile {

using enum arith::CmpFPredicate;
using arith::RoundingMode;

static constexpr int64_t kF32Digits = 24;

static RoundingMode getMode(arith::TruncFOp op) {
  return op.getRoundingmode().value_or(RoundingMode::to_nearest_even);
}

/// The float that is `steps` further from zero, if the condition holds.
static Value stepIf(FloatBuilder &b, Value condition, Value x, Value steps) {
  Value next = arith::BitcastOp::create(
      b, x.getType(), arith::AddIOp::create(b, b.toBits(x), steps));
  return b.select(condition, next, x);
}

/// `nearest` is `x` rounded to the nearest of a narrower type.
static Value redirect(FloatBuilder &b, Value x, Value nearest,
                      RoundingMode mode) {
  Value back = b.convert(nearest, b.type), bits = b.toBits(nearest);
  Value outwards = b.getInteger(bits, 1), inwards = b.getInteger(bits, -1);
  switch (mode) {
  case RoundingMode::to_nearest_even:
    return nearest;
  case RoundingMode::toward_zero: {
    Value magnitude = b.abs(x);
    return stepIf(b, b.compare(OLT, magnitude, b.abs(back)), nearest, inwards);
  }
  case RoundingMode::upward: {
    Value steps = b.select(b.hasSign(x), inwards, outwards);
    return stepIf(b, b.compare(OLT, back, x), nearest, steps);
  }
  case RoundingMode::downward: {
    Value steps = b.select(b.hasSign(x), outwards, inwards);
    return stepIf(b, b.compare(OGT, back, x), nearest, steps);
  }
  case RoundingMode::to_nearest_away: {
    Value next = arith::BitcastOp::create(
        b, nearest.getType(), arith::AddIOp::create(b, bits, outwards));
    Value gap = b.sub(b.convert(next, b.type), x);
    return b.select(b.compare(OEQ, gap, b.sub(x, back)), next, nearest);
  }
  }
}

/// From an f64 to an f32.
static Value roundToOdd(FloatBuilder &b, Value x) {
  Value cut =
      redirect(b, x, b.convert(x, b.getF32Type()), RoundingMode::toward_zero);
  Value bits = b.toBits(cut);
  Value isInexact = b.compare(ONE, b.convert(cut, b.type), x);
  Value sticky = arith::ExtUIOp::create(b, bits.getType(), isInexact);
  return arith::BitcastOp::create(b, b.getF32Type(),
                                  arith::OrIOp::create(b, bits, sticky));
}

static Value expandTruncation(arith::TruncFOp op) {
  Value x = op.getIn();
  FloatBuilder b(op, x.getType());
  auto type = cast<FloatType>(op.getType());
  // APFloat takes no NaN to a type that has none, nor a sign.
  if (APFloat number(0.0); !isa<Float4E2M1FNType, Float8E8M0FNUType>(type) &&
                           matchPattern(x, m_ConstantFloat(&number)) &&
                           getMode(op) == RoundingMode::to_nearest_even) {
    bool isInexact = false;
    number.convert(type.getFloatSemantics(), APFloat::rmNearestTiesToEven,
                   &isInexact);
    return arith::ConstantFloatOp::create(b, type, number);
  }
  Value near = b.type.isF64() && !type.isF32() ? roundToOdd(b, x) : x;
  return redirect(b, x, b.convert(near, type), getMode(op));
}

/// From an integer to a bf16 or an f8E8M0FNU. Any other narrow float overflows
/// before an f32 loses bits.
static Value expandFromInteger(Operation *op) {
  FloatBuilder b(op, Float32Type::get(op->getContext()));
  Value x = op->getOperand(0);
  bool isSigned = isa<arith::SIToFPOp>(op);
  auto get = [&](int64_t number) { return b.getInteger(x, number); };
  Value magnitude = isSigned ? math::AbsIOp::create(b, x) : x;
  Value spare = get(x.getType().getIntOrFloatBitWidth() - kF32Digits);
  Value zeros = math::CountLeadingZerosOp::create(b, magnitude);
  Value dropped =
      arith::MaxSIOp::create(b, arith::SubIOp::create(b, spare, zeros), get(0));
  Value mask = arith::SubIOp::create(
      b, arith::ShLIOp::create(b, get(1), dropped), get(1));
  // Any dropped bit carries into the last one that is kept.
  Value carry =
      arith::AddIOp::create(b, arith::AndIOp::create(b, magnitude, mask), mask);
  Value odd =
      arith::AndIOp::create(b, arith::OrIOp::create(b, magnitude, carry),
                            arith::XOrIOp::create(b, mask, get(-1)));
  Value result = arith::UIToFPOp::create(b, b.type, odd);
  if (isSigned)
    result =
        b.select(arith::CmpIOp::create(b, arith::CmpIPredicate::slt, x, get(0)),
                 b.neg(result), result);
  return b.convert(result, op->getResultTypes()[0]);
}

/// The conversions that `needsCare` picks, with those of vectors taken apart.
static SmallVector<Operation *> findScalars(KernelOp kernel,
                                            bool (*needsCare)(Operation *)) {
  auto find = [&] {
    return llvm::filter_to_vector(collect<Operation *>(kernel), needsCare);
  };
  llvm::for_each(find(), takeApart);
  return find();
}

template <typename Float>
static void roundIntegersTo(KernelOp kernel) {
  auto needsCare = [](Operation *op) {
    return isa<arith::SIToFPOp, arith::UIToFPOp>(op) &&
           isa<Float>(getElementTypeOrSelf(op->getResult(0))) &&
           getElementTypeOrSelf(op->getOperand(0)).getIntOrFloatBitWidth() >
               kF32Digits;
  };
  for (Operation *op : findScalars(kernel, needsCare))
    replace(op, expandFromInteger(op));
}

LogicalResult roundOnce(KernelOp kernel, const Target &) {
  auto needsCare = [](Operation *op) {
    auto truncation = dyn_cast<arith::TruncFOp>(op);
    return truncation && (truncation.getRoundingmode() ||
                          getElementTypeOrSelf(truncation.getIn()).isF64());
  };
  for (Operation *op : findScalars(kernel, needsCare)) {
    auto truncation = cast<arith::TruncFOp>(op);
    if (truncation.getType().getIntOrFloatBitWidth() <= 8 &&
        getMode(truncation) != RoundingMode::to_nearest_even)
      return emitError(op->getLoc())
             << "a conversion to " << truncation.getType()
             << " can only round to the nearest, ties to even; drop "
             << stringifyEnum(getMode(truncation));
    replace(op, expandTruncation(truncation));
  }
  roundIntegersTo<Float8E8M0FNUType>(kernel);
  return success();
}

LogicalResult roundIntegersOnce(KernelOp kernel, const Target &) {
  roundIntegersTo<BFloat16Type>(kernel);
  return success();
}

} // namespace heddle::tile
