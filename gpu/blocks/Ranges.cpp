#include "gpu/blocks/Ranges.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle::tile {

using namespace arith;

/// A few numbers below this can be added in 32 bits.
static constexpr int64_t kSmall = 1 << 27;

void Ranges::cover(OpBuilder inside, Value first, Value last) {
  b = ImplicitLocOpBuilder(loop.getLoc(), inside);
  ranges.clear();
  answers.clear();
  getSmall(loop.getUpperBound());
  ranges[loop.getInductionVar()] = Range{first, last, kSmall};
}

Value Ranges::getBoolean(bool value) {
  return ConstantIntOp::create(b, value, /*width=*/1);
}

Value Ranges::both(Value lhs, Value rhs) {
  return b.createOrFold<AndIOp>(lhs, rhs);
}

Value Ranges::either(Value lhs, Value rhs) {
  return b.createOrFold<OrIOp>(lhs, rhs);
}

Value Ranges::areSmall() { return small; }

Value Ranges::findScalar(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<BroadcastOp, ConvertOp>(op))
    return findScalar(op->getOperand(0));
  Value source = MapOp::stepBack(value);
  return source ? findScalar(source) : value;
}

/// Whether it is the same for all elements, and in all steps.
bool Ranges::isUniform(Value value) {
  value = findScalar(value);
  if (auto known = uniform.find(value); known != uniform.end())
    return known->second;
  Operation *op = value.getDefiningOp();
  bool result = false;
  if (auto load = dyn_cast_if_present<LoadOp>(op)) {
    WindowOp window = load.getWindow();
    result = window && getTileShape(load) == Coord{1, 1} &&
             load.getIndices().empty() && !window.getView().getBounds() &&
             !llvm::is_contained(window.getInBounds(), false) &&
             isUniform(window);
  } else if (op) {
    result = !isa<TensorType>(value.getType()) && op->getNumRegions() == 0 &&
             (isMemoryEffectFree(op) || isa<GatherOp>(op)) &&
             llvm::all_of(op->getOperands(),
                          [&](Value operand) { return isUniform(operand); });
  } else if (auto map =
                 dyn_cast<MapOp>(value.getParentBlock()->getParentOp())) {
    result = getTileShape(map.getResult(
                 0))[cast<BlockArgument>(value).getArgNumber()] == 1;
  }
  return uniform[value] = result;
}

Value Ranges::copy(Value value) {
  value = findScalar(value);
  if (Value known = copies.lookupOrNull(value))
    return known;
  Operation *op = value.getDefiningOp();
  if (isa_and_present<CoordsOp>(op))
    return value;
  auto copyAll = [&](ValueRange values) {
    return llvm::map_to_vector(values, [&](Value each) { return copy(each); });
  };
  if (!op) {
    copies.map(value, ConstantIndexOp::create(outside, 0));
  } else if (auto load = dyn_cast<LoadOp>(op)) {
    ViewAttr view = load.getWindow().getView();
    Value offset =
        materialize(outside, op->getLoc(),
                    view.getOffset().getResult(0) + view.getAddress(),
                    copyAll(load.getWindow().getOrigin()));
    copies.map(value, GatherOp::create(outside, view.getElementType(),
                                       view.getBuffer(), offset));
  } else {
    SmallVector<Value> operands = copyAll(op->getOperands());
    Operation *twin = outside.clone(*op);
    twin->setOperands(operands);
    copies.map(op->getResults(), twin->getResults());
  }
  return copies.lookup(value);
}

Value Ranges::getSmall(Value value) {
  Value own = copy(value);
  Type i32 = outside.getI32Type(), type = own.getType();
  if (!small)
    small = ConstantIntOp::create(outside, 1, /*width=*/1);
  if (!type.isIndex() && type.getIntOrFloatBitWidth() < 32)
    return outside.createOrFold<ExtSIOp>(i32, own);
  for (int64_t limit : {-kSmall, kSmall})
    small = outside.createOrFold<AndIOp>(
        small, outside.createOrFold<CmpIOp>(
                   limit < 0 ? CmpIPredicate::sgt : CmpIPredicate::slt, own,
                   ConstantOp::create(outside, b.getIntegerAttr(type, limit))));
  return type == i32      ? own
         : type.isIndex() ? outside.createOrFold<IndexCastOp>(i32, own)
                          : outside.createOrFold<TruncIOp>(i32, own);
}

Ranges::Range Ranges::getConstant(int64_t value) {
  Value constant = ConstantIntOp::create(b, int32_t(value), /*width=*/32);
  return {constant, constant, std::fabs(double(value))};
}

/// For an op that rises with both of its operands.
template <typename Op>
Ranges::Result Ranges::combine(Result lhs, Result rhs) {
  if (!lhs || !rhs)
    return std::nullopt;
  return Range{b.createOrFold<Op>(lhs->low, rhs->low),
               b.createOrFold<Op>(lhs->high, rhs->high),
               std::max(lhs->bound, rhs->bound)};
}

Ranges::Result Ranges::add(Result lhs, Result rhs) {
  Result sum = combine<AddIOp>(lhs, rhs);
  if (sum)
    sum->bound = lhs->bound + rhs->bound;
  return sum;
}

Ranges::Result Ranges::scale(Result range, int64_t factor) {
  Result product = combine<MulIOp>(range, getConstant(factor));
  if (product && factor < 0)
    std::swap(product->low, product->high);
  if (product)
    product->bound = range->bound * std::fabs(double(factor));
  return product;
}

Ranges::Result Ranges::getRange(AffineExpr expr, affine::AffineApplyOp op) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return getConstant(constant.getValue());
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return getRange(op.getDimOperands()[dim.getPosition()]);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return getRange(op.getSymbolOperands()[symbol.getPosition()]);
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Result lhs = getRange(binary.getLHS(), op);
  if (expr.getKind() == AffineExprKind::Add)
    return add(lhs, getRange(binary.getRHS(), op));
  std::optional<int64_t> by = tile::getConstant(binary.getRHS());
  if (by && expr.getKind() == AffineExprKind::Mul)
    return scale(lhs, *by);
  if (!by || *by <= 0 || *by >= kSmall || !lhs || lhs->bound > INT32_MAX)
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Mod)
    return Range{getConstant(0).low, getConstant(*by - 1).low, double(*by)};
  Result quotient = expr.getKind() == AffineExprKind::FloorDiv
                        ? combine<FloorDivSIOp>(lhs, getConstant(*by))
                        : combine<CeilDivSIOp>(lhs, getConstant(*by));
  quotient->bound = lhs->bound / double(*by) + 1;
  return quotient;
}

Ranges::Result Ranges::getRange(Operation *op) {
  auto get = [&](unsigned operand) {
    return getRange(op->getOperand(operand));
  };
  auto getFactor = [&] {
    return getConstantIntValue(findScalar(op->getOperand(1))).value_or(0);
  };
  auto divide = [&]<typename Op>(Op) -> Result {
    int64_t by = getFactor();
    Result quotient = by > 0 && by < kSmall
                          ? combine<Op>(get(0), getConstant(by))
                          : std::nullopt;
    if (quotient)
      quotient->bound = get(0)->bound / double(by) + 1;
    return quotient;
  };
  return TypeSwitch<Operation *, Result>(op)
      .Case([&](affine::AffineApplyOp apply) {
        return getRange(apply.getMap().getResult(0), apply);
      })
      .Case<IndexCastOp, ExtSIOp, TruncIOp>([&](auto) { return get(0); })
      .Case([&](AddIOp) { return add(get(0), get(1)); })
      .Case([&](SubIOp) { return add(get(0), scale(get(1), -1)); })
      .Case([&](MulIOp) {
        return getFactor() ? scale(get(0), getFactor()) : std::nullopt;
      })
      .Case<DivSIOp, FloorDivSIOp>(divide)
      .Case<MaxSIOp, MinSIOp>(
          [&]<typename Op>(Op) { return combine<Op>(get(0), get(1)); })
      .Case([&](math::AbsIOp) -> Result {
        Result x = get(0), negated = scale(x, -1);
        return combine<MaxSIOp>(combine<MaxSIOp>(x, negated), getConstant(0));
      })
      .Default([](Operation *) { return std::nullopt; });
}

Ranges::Result Ranges::getRange(Value value) {
  value = findScalar(value);
  if (auto known = ranges.find(value); known != ranges.end())
    return known->second;
  Type type = getElementTypeOrSelf(value);
  Operation *op = value.getDefiningOp();
  auto map = dyn_cast<MapOp>(value.getParentBlock()->getParentOp());
  Result range;
  if (!type.isIntOrIndex() || type.isInteger(1))
    return range;
  if (std::optional<int64_t> constant = getConstantIntValue(value)) {
    range = getConstant(*constant);
  } else if (isUniform(value)) {
    Value own = getSmall(value);
    range = Range{own, own, kSmall};
  } else if (op) {
    range = getRange(op);
  } else if (map) {
    range = getConstant(getTileShape(map.getResult(
                            0))[cast<BlockArgument>(value).getArgNumber()] -
                        1);
    range->low = getConstant(0).low;
  }
  // Neither the payload's arithmetic nor this may wrap round.
  unsigned bits =
      type.isIndex() ? 32 : std::min(type.getIntOrFloatBitWidth(), 32u);
  if (range && range->bound >= std::ldexp(1, int(bits) - 1))
    range.reset();
  return ranges[value] = range;
}

Value Ranges::isSurely(CmpIPredicate predicate, Range lhs, Range rhs) {
  using enum CmpIPredicate;
  auto compare = [&](Value x, Value y) {
    return b.createOrFold<CmpIOp>(predicate, x, y);
  };
  switch (predicate) {
  case slt:
  case sle:
    return compare(lhs.high, rhs.low);
  case sgt:
  case sge:
    return compare(lhs.low, rhs.high);
  case eq:
    return both(isSurely(sle, lhs, rhs), isSurely(sge, lhs, rhs));
  case ne:
    return either(isSurely(slt, lhs, rhs), isSurely(sgt, lhs, rhs));
  default:
    return both(both(isSurely(sge, lhs, getConstant(0)),
                     isSurely(sge, rhs, getConstant(0))),
                isSurely(predicate == ult   ? slt
                         : predicate == ule ? sle
                         : predicate == ugt ? sgt
                                            : sge,
                         lhs, rhs));
  }
}

Value Ranges::isSurely(Value condition, bool value) {
  condition = findScalar(condition);
  std::pair<Value, int> key(condition, value);
  if (Value known = answers.lookup(key))
    return known;
  Operation *op = condition.getDefiningOp();
  auto is = [&](unsigned operand, bool wanted) {
    return isSurely(op->getOperand(operand), wanted);
  };
  Value answer;
  if (std::optional<int64_t> constant = getConstantIntValue(condition)) {
    answer = getBoolean((*constant != 0) == value);
  } else if (isUniform(condition)) {
    Value own = copy(condition);
    answer = value ? own : b.createOrFold<XOrIOp>(own, getBoolean(true));
  } else if (isa_and_present<AndIOp, OrIOp>(op)) {
    answer = isa<AndIOp>(op) == value ? both(is(0, value), is(1, value))
                                      : either(is(0, value), is(1, value));
  } else if (isa_and_present<XOrIOp>(op)) {
    answer = either(both(is(0, true), is(1, !value)),
                    both(is(0, false), is(1, value)));
  } else if (auto test = dyn_cast_if_present<CmpIOp>(op)) {
    Result lhs = getRange(test.getLhs()), rhs = getRange(test.getRhs());
    if (lhs && rhs)
      answer = isSurely(value ? test.getPredicate()
                              : invertPredicate(test.getPredicate()),
                        *lhs, *rhs);
  }
  return answers[key] = answer ? answer : getBoolean(false);
}

} // namespace heddle::tile
