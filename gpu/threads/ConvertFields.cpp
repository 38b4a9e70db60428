// A small integer becomes a float by its bit pattern, which is exact and takes
// no conversion instruction.
//
// The f16 0x6400 is 1024, and its last place is 1. So with a nibble u in its
// low bits it is 1024 + u, and a subtraction leaves u. A nibble that lies 4
// bits higher goes with 0x5400, which is 64. Two fields are converted at once:
//
//     pick a byte of each;  mask them, and set the exponents;  subtract
//
// A signed field has its top bit flipped along the way, which adds half of its
// range. The subtraction takes that off too, with any zero point.

#include "gpu/threads/Fields.h"
#include "gpu/threads/Passes.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tile {
namespace {

class Converter {
public:
  Converter(ThreadBuilder &b, FieldFinder &finder) : b(b), finder(finder) {}

  SmallVector<Value> convert(ArrayRef<Field> fields, FloatType type);

private:
  /// What turns the bits at `shift` into a float of that type.
  struct Pattern {
    Value mask, flip, excess;
  };

  Pattern getPattern(const Field &field, FloatType type, Value shift);
  Value getInteger(const Field &field);
  Value convertOne(const Field &field);
  SmallVector<Value> convertPair(ArrayRef<Field> fields, FloatType type);

  template <typename Op>
  Value make(Value lhs, Value rhs) {
    return b.createOrFold<Op>(lhs, rhs);
  }

  ThreadBuilder &b;
  FieldFinder &finder;
};

} // namespace

using Add = arith::AddIOp;
using And = arith::AndIOp;
using Or = arith::OrIOp;
using Left = arith::ShLIOp;
using Right = arith::ShRUIOp;
using Sub = arith::SubIOp;
using Xor = arith::XOrIOp;

static int64_t getFractionBits(FloatType type) {
  return type.getFPMantissaWidth() - 1;
}

/// What a field's bits exceed its value by, once its sign is flipped.
static int64_t getOffset(const Field &field) {
  return field.bias + (field.isSigned ? int64_t{1} << (field.width - 1) : 0);
}

/// Whether the type holds the field, and what is subtracted from it, exactly.
static bool isExact(const Field &field, FloatType type) {
  auto [low, high] =
      field.zero ? field.zero->getRange() : std::pair<int64_t, int64_t>();
  int64_t unit = int64_t{1} << getFractionBits(type);
  return field.width <= getFractionBits(type) &&
         getOffset(field) + low >= -unit && getOffset(field) + high <= unit;
}

Value Converter::getInteger(const Field &field) {
  Value bits = convertScalarToDtype(b, b.getLoc(), field.holder, b.getI32Type(),
                                    /*isUnsignedCast=*/true);
  bits = make<Xor>(make<And>(bits, b.i32(llvm::maxUIntN(field.width))),
                   b.i32(getOffset(field) - field.bias));
  return make<Sub>(bits, b.i32(getOffset(field)));
}

Converter::Pattern Converter::getPattern(const Field &field, FloatType type,
                                         Value shift) {
  int64_t fraction = getFractionBits(type);
  int64_t bias = APFloat::semanticsMaxExponent(type.getFloatSemantics());
  Value exponent =
      make<Left>(make<Sub>(b.i32(bias + fraction), shift), b.i32(fraction));
  Value sign = make<Left>(b.i32(getOffset(field) - field.bias), shift);
  Value excess = make<Add>(make<Right>(b.i32(int64_t{1} << fraction), shift),
                           b.i32(getOffset(field)));
  if (field.zero)
    excess = make<Add>(excess, getInteger(*field.zero));
  if (!type.isF32())
    excess = b.createOrFold<arith::TruncIOp>(b.getI16Type(), excess);
  return {make<Left>(b.i32(llvm::maxUIntN(field.width)), shift),
          make<Or>(exponent, sign),
          b.createOrFold<arith::SIToFPOp>(type, excess)};
}

/// To an f32.
Value Converter::convertOne(const Field &field) {
  BitPlace place = finder.locate(b, field.holder, field.width);
  Pattern pattern = getPattern(field, b.getF32Type(), b.i32(0));
  Value bits =
      make<Xor>(make<And>(make<Right>(place.word, place.shift), pattern.mask),
                pattern.flip);
  return arith::SubFOp::create(
      b, arith::BitcastOp::create(b, b.getF32Type(), bits), pattern.excess);
}

SmallVector<Value> Converter::convertPair(ArrayRef<Field> fields,
                                          FloatType type) {
  SmallVector<Value> words, bytes, excesses;
  Value mask = b.i32(0), flip = b.i32(0);
  for (auto [half, field] : llvm::enumerate(fields)) {
    BitPlace place = finder.locate(b, field.holder, field.width);
    llvm::KnownBits known = place.knownShift.trunc(3);
    auto highest = int64_t(known.getMaxValue().getZExtValue());
    Value inByte = known.isConstant()
                       ? b.i32(highest)
                       : make<And>(place.shift, b.i32(CHAR_BIT - 1));
    // It must lie within one byte, and within the fraction.
    if (highest + field.width >
        std::min<int64_t>(CHAR_BIT, getFractionBits(type))) {
      place.word = make<Right>(place.word, inByte);
      inByte = b.i32(0);
    }
    words.push_back(place.word);
    bytes.push_back(make<Right>(place.shift, b.i32(3)));
    Pattern pattern = getPattern(field, type, inByte);
    Value up = b.i32(int64_t(half * type.getWidth()));
    mask = make<Or>(mask, make<Left>(pattern.mask, up));
    flip = make<Or>(flip, make<Left>(pattern.flip, up));
    excesses.push_back(pattern.excess);
  }
  Value pair = LLVM::BitcastOp::create(
      b, b.getRunType(type, 2),
      llvm::cantFail(getPlatform(b.getContext(), b.getTarget()))
          .pickFields(b, words, bytes, mask, flip));
  return b.splitRun(arith::SubFOp::create(b, pair, b.joinRun(excesses)), type);
}

SmallVector<Value> Converter::convert(ArrayRef<Field> fields, FloatType type) {
  if (!type.isF32() && fields.size() == 2 &&
      llvm::all_of(fields,
                   [&](const Field &field) { return isExact(field, type); }))
    return convertPair(fields, type);
  Value wide = b.joinRun(llvm::map_to_vector(
      fields, [&](const Field &field) { return convertOne(field); }));
  if (!type.isF32())
    wide = arith::TruncFOp::create(b, b.getRunType(type, std::ssize(fields)),
                                   wide);
  return b.splitRun(wide, type);
}

/// The field that the op converts, with any whole number that it then takes
/// off.
static std::optional<Field> matchConversion(Operation *op) {
  if (APFloat number(0.0);
      isa_and_present<arith::SubFOp>(op) &&
      matchPattern(op->getOperand(1), m_ConstantFloat(&number))) {
    std::optional<Field> field =
        matchConversion(op->getOperand(0).getDefiningOp());
    if (!field || field->bias || field->zero || !number.isInteger() ||
        std::abs(number.convertToDouble()) > Field::kLargestBias)
      return std::nullopt;
    field->bias = int64_t(number.convertToDouble());
    return field;
  }
  if (!isa_and_present<arith::SIToFPOp, arith::UIToFPOp>(op))
    return std::nullopt;
  Type type = op->getResultTypes()[0];
  return type.isF32() || type.isFloat(16)
             ? FieldFinder::match(op->getOperand(0), isa<arith::SIToFPOp>(op))
             : std::nullopt;
}

LogicalResult convertFields(KernelOp kernel, const Target &) {
  FieldFinder finder(int64_t(kernel.getThreads() * kernel.getTeams()));
  SmallVector<Operation *> all =
      llvm::filter_to_vector(collect<Operation *>(kernel), [](Operation *op) {
        return matchConversion(op) &&
               !llvm::all_of(op->getUsers(), matchConversion);
      });
  auto fields = llvm::map_to_vector(
      all, [](Operation *op) { return *matchConversion(op); });
  // `distribute` puts an op's copies for two neighbouring elements side by
  // side.
  for (size_t i = 0; i < all.size();) {
    Type type = all[i]->getResultTypes()[0];
    bool isPair = i + 1 < all.size() && all[i]->getNextNode() == all[i + 1] &&
                  all[i + 1]->getResultTypes()[0] == type && !type.isF32();
    ThreadBuilder b(all[i]);
    for (Value value : Converter(b, finder).convert(
             ArrayRef(fields).slice(i, isPair ? 2 : 1), cast<FloatType>(type)))
      all[i++]->getResult(0).replaceAllUsesWith(value);
  }
  all = collect<Operation *>(kernel);
  for (Operation *op : llvm::reverse(all))
    if (op->use_empty() && matchConversion(op))
      op->erase();
  return success();
}

} // namespace heddle::tile
