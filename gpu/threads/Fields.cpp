#include "gpu/threads/Fields.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using llvm::KnownBits;

namespace heddle::tile {

static constexpr unsigned kWordBits = 32, kWidestField = 8;

/// An index has at least 32 bits.
static unsigned getWidth(Value value) {
  return value.getType().isIndex() ? kWordBits
                                   : value.getType().getIntOrFloatBitWidth();
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

std::pair<int64_t, int64_t> Field::getRange() const {
  int64_t least = (isSigned ? llvm::minIntN(width) : 0) - bias;
  auto [low, high] = zero ? zero->getRange() : std::pair<int64_t, int64_t>();
  return {least - high, least + int64_t(llvm::maxUIntN(width)) - low};
}

static bool fits(const Field &field, unsigned bits, bool isSigned) {
  auto [low, high] = field.getRange();
  return isSigned ? llvm::isIntN(bits, low) && llvm::isIntN(bits, high)
                  : low >= 0 && llvm::isUIntN(bits, high);
}

/// A field that equals the op's result in all the bits that it has.
static std::optional<Field> matchBits(Operation *op) {
  Value value = op->getResult(0);
  auto operand = [&](unsigned number, bool isSigned) {
    return FieldFinder::match(op->getOperand(number), isSigned);
  };
  auto either = [&](unsigned number) {
    std::optional<Field> field = operand(number, /*isSigned=*/false);
    return field ? field : operand(number, /*isSigned=*/true);
  };
  if (isa<arith::ExtUIOp, arith::ExtSIOp>(op))
    return operand(0, isa<arith::ExtSIOp>(op));
  if (isa<arith::TruncIOp>(op))
    return either(0);
  if (isa<arith::SelectOp>(op)) {
    std::optional<Field> yes = either(1), no = either(2);
    if (!yes || !no || yes->getRange() != no->getRange() || yes->zero ||
        no->zero || yes->bias || no->bias)
      return std::nullopt;
    return Field{value, yes->width, yes->isSigned};
  }
  if (op->getNumOperands() != 2)
    return std::nullopt;

  std::optional<int64_t> number = getConstantIntValue(op->getOperand(1));
  if (isa<arith::AndIOp>(op) && number > 0 && llvm::isMask_64(*number))
    return Field{value, unsigned(llvm::countr_one(uint64_t(*number))), false};
  if (isa<arith::ShRUIOp, arith::ShRSIOp>(op) && number > 0 &&
      *number < getWidth(value)) {
    std::optional<Field> whole = operand(0, isa<arith::ShRSIOp>(op));
    if (whole && !whole->bias && !whole->zero && *number < whole->width)
      return Field{value, whole->width - unsigned(*number), whole->isSigned};
    return Field{value, getWidth(value) - unsigned(*number),
                 isa<arith::ShRSIOp>(op)};
  }
  std::optional<Field> field =
      isa<arith::AddIOp, arith::SubIOp>(op) ? either(0) : std::nullopt;
  if (field && number >= -Field::kLargestBias &&
      number <= Field::kLargestBias) {
    field->bias += isa<arith::SubIOp>(op) ? *number : -*number;
    return field;
  }
  std::optional<Field> zero = field && !field->zero && isa<arith::SubIOp>(op)
                                  ? either(1)
                                  : std::nullopt;
  if (!zero || zero->zero)
    return std::nullopt;
  field->zero = std::make_shared<Field>(*zero);
  return field;
}

std::optional<Field> FieldFinder::match(Value value, bool isSigned) {
  if (!value.getType().isInteger())
    return std::nullopt;
  Operation *op = value.getDefiningOp();
  std::optional<Field> field = op && isa<arith::ArithDialect>(op->getDialect())
                                   ? matchBits(op)
                                   : std::nullopt;
  if (field && field->width <= kWidestField &&
      fits(*field, getWidth(value), isSigned))
    return field;
  if (getWidth(value) > kWidestField)
    return std::nullopt;
  return Field{value, getWidth(value), isSigned};
}

//===----------------------------------------------------------------------===//
// Shifts
//===----------------------------------------------------------------------===//

/// Knows nothing unless the value depends on the thread alone. Equal functions
/// of that are then written alike, so that they take one register.
KnownBits FieldFinder::tryEachThread(affine::AffineApplyOp op) {
  AffineMap map = op.getMap();
  SmallVector<Value> operands = op.getOperands();
  affine::fullyComposeAffineMapAndOperands(&map, &operands);
  map = simplifyAffineMap(map);
  affine::canonicalizeMapAndOperands(&map, &operands);
  KnownBits bits(kWordBits);
  if (!llvm::all_of(operands, [](Value operand) {
        auto thread = operand.getDefiningOp<gpu::ThreadIdOp>();
        return thread && thread.getDimension() == gpu::Dimension::x;
      }))
    return bits;

  AffineExpr thread = getAffineDimExpr(0, op.getContext());
  SmallVector<AffineExpr> dims(map.getNumDims(), thread),
      symbols(map.getNumSymbols(), thread);
  AffineExpr function = map.getResult(0).replaceDimsAndSymbols(dims, symbols);
  SmallVector<int64_t> values = tabulate(function, threads);
  if (llvm::all_equal(values))
    function = getAffineConstantExpr(values[0], op.getContext());
  operands.truncate(!operands.empty());
  op.setMap(
      AffineMap::get(operands.size(), 0,
                     functions.try_emplace(values, function).first->second));
  op->setOperands(operands);
  bits.setAllConflict();
  for (int64_t value : values)
    bits = bits.intersectWith(
        KnownBits::makeConstant(APInt(64, value).trunc(kWordBits)));
  return bits;
}

KnownBits FieldFinder::findKnownBits(Operation *op) {
  auto get = [&](unsigned number) {
    return getKnownBits(op->getOperand(number));
  };
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    return tryEachThread(apply);
  if (isa<arith::TruncIOp, arith::ExtUIOp, arith::IndexCastUIOp>(op))
    return get(0);
  if (isa<arith::ExtSIOp, arith::IndexCastOp>(op))
    return get(0)
        .zextOrTrunc(getWidth(op->getOperand(0)))
        .sextOrTrunc(kWordBits);
  if (isa<arith::SelectOp>(op))
    return get(1).intersectWith(get(2));
  if (isa<arith::AndIOp>(op))
    return get(0) & get(1);
  if (isa<arith::OrIOp>(op))
    return get(0) | get(1);
  if (isa<arith::AddIOp>(op))
    return KnownBits::add(get(0), get(1));
  if (isa<arith::SubIOp>(op))
    return KnownBits::sub(get(0), get(1));
  if (isa<arith::MulIOp>(op))
    return KnownBits::mul(get(0), get(1));
  if (isa<arith::ShLIOp>(op) && get(1).getMaxValue().ult(kWordBits))
    return KnownBits::shl(get(0), get(1));
  if (isa<arith::RemUIOp>(op) && getConstantIntValue(op->getOperand(1)) > 0 &&
      get(1).isConstant() && get(1).getConstant().isPowerOf2())
    return KnownBits::urem(get(0), get(1));
  return KnownBits(kWordBits);
}

KnownBits FieldFinder::getKnownBits(Value value) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  KnownBits bits(kWordBits);
  if (std::optional<int64_t> number = getConstantIntValue(value))
    bits = KnownBits::makeConstant(APInt(64, *number).trunc(kWordBits));
  else if (Operation *op = value.getDefiningOp())
    bits = findKnownBits(op);
  return known[value] =
             bits.trunc(std::min(getWidth(value), kWordBits)).zext(kWordBits);
}

//===----------------------------------------------------------------------===//
// Places
//===----------------------------------------------------------------------===//

static Value toWord(ThreadBuilder &b, Value value) {
  return convertScalarToDtype(b, b.getLoc(), value, b.getI32Type(),
                              /*isUnsignedCast=*/true);
}

/// Where an element of a run of bytes or of halves lies in the run's words.
static std::optional<BitPlace> locateInRun(ThreadBuilder &b,
                                           LLVM::ExtractElementOp op) {
  VectorType run = op.getVector().getType();
  int64_t bits = run.getElementTypeBitWidth();
  std::optional<int64_t> position = getConstantIntValue(op.getPosition());
  if (!position || bits >= kWordBits || bits % CHAR_BIT ||
      run.getNumElements() * bits % kWordBits)
    return std::nullopt;
  Value words = LLVM::BitcastOp::create(
      b, b.getRunType(b.getI32Type(), run.getNumElements() * bits / kWordBits),
      op.getVector());
  int64_t shift = *position * bits % kWordBits;
  return BitPlace{
      b.splitRun(words, b.getI32Type())[*position * bits / kWordBits],
      b.i32(shift), KnownBits::makeConstant(APInt(kWordBits, shift))};
}

BitPlace FieldFinder::locate(ThreadBuilder &b, Value value, unsigned width) {
  Operation *op = value.getDefiningOp();
  auto getMost = [&](Value shift) {
    return getKnownBits(shift).getMaxValue().getZExtValue();
  };
  if (isa_and_present<arith::TruncIOp, arith::ExtUIOp, arith::ExtSIOp>(op) &&
      width <= getWidth(op->getOperand(0)))
    return locate(b, op->getOperand(0), width);
  if (isa_and_present<arith::AndIOp>(op) &&
      getKnownBits(op->getOperand(1)).countMinTrailingOnes() >= width)
    return locate(b, op->getOperand(0), width);

  if (isa_and_present<arith::ShRUIOp, arith::ShRSIOp>(op) &&
      getMost(op->getOperand(1)) + width <=
          std::min(getWidth(value), kWordBits)) {
    Value source = op->getOperand(0);
    Value by = toWord(b, op->getOperand(1));
    KnownBits knownBy = getKnownBits(op->getOperand(1));
    // A shift to the left and back is how a field gets its sign.
    if (auto left = source.getDefiningOp<arith::ShLIOp>();
        left &&
        getMost(left.getRhs()) <= knownBy.getMinValue().getZExtValue()) {
      source = left.getLhs();
      by = b.createOrFold<arith::SubIOp>(by, toWord(b, left.getRhs()));
      knownBy = KnownBits::sub(knownBy, getKnownBits(left.getRhs()));
    }
    uint64_t reach = std::min(knownBy.getMaxValue().getZExtValue(),
                              getMost(op->getOperand(1)));
    BitPlace place = locate(b, source, width + reach);
    return {place.word, b.createOrFold<arith::AddIOp>(place.shift, by),
            KnownBits::add(place.knownShift, knownBy)};
  }

  if (auto select = dyn_cast_if_present<arith::SelectOp>(op)) {
    BitPlace yes = locate(b, select.getTrueValue(), width),
             no = locate(b, select.getFalseValue(), width);
    auto choose = [&](Value lhs, Value rhs) {
      return b.createOrFold<arith::SelectOp>(select.getCondition(), lhs, rhs);
    };
    return {choose(yes.word, no.word), choose(yes.shift, no.shift),
            yes.knownShift.intersectWith(no.knownShift)};
  }
  if (auto element = dyn_cast_if_present<LLVM::ExtractElementOp>(op))
    if (std::optional<BitPlace> place = locateInRun(b, element))
      return *place;
  return {toWord(b, value), b.i32(0),
          KnownBits::makeConstant(APInt(kWordBits, 0))};
}

} // namespace heddle::tile
