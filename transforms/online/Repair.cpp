#include "transforms/online/Repair.h"

#include "gpu/analysis/Reduction.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;

namespace heddle::online {

using namespace arith;
using llvm::Expected;

template <typename... Ops>
static bool is(OperationName name) {
  return ((name.getStringRef() == Ops::getOperationName()) || ...);
}

template <typename Op>
static OperationName getName(Value near) {
  return OperationName(Op::getOperationName(), near.getContext());
}

static bool isCast(Operation *op) {
  auto truncation = dyn_cast_if_present<TruncFOp>(op);
  return truncation ? !truncation.getRoundingmode()
                    : isa_and_present<ExtFOp>(op);
}

/// If the op only scales by a positive constant, what it scales. `scale` is
/// then multiplied by that constant.
static Value matchScaling(Operation *op, double &scale) {
  if (!isa_and_present<MulFOp, DivFOp>(op))
    return {};
  bool isFirst = isa<MulFOp>(op) && matchFloat(op->getOperand(0));
  double constant = matchFloat(op->getOperand(!isFirst)).value_or(0);
  // With room to spare, so that several together stay a normal f32.
  if (std::isnan(constant) || constant <= 0x1p-24 || constant >= 0x1p24)
    return {};
  scale = isa<MulFOp>(op) ? scale * constant : scale / constant;
  return op->getOperand(isFirst);
}

llvm::Error Repairer::reject(Value value, StringRef reason) {
  f.b.setLoc(value.getLoc());
  Operation *op = value.getDefiningOp();
  return refuse("{0} is in the way: it {1}",
                op ? op->getName().getStringRef() : "a reduction", reason);
}

Running &Repairer::carry(OperationName update, Value term) {
  Type type = term.getType();
  Operation *sample = f.b.OpBuilder::create(
      f.b.getLoc(), update.getIdentifier(), {term, term}, type);
  TypedAttr start = is<MaxNumFOp>(update)
                        ? f.b.getFloatAttr(type, -HUGE_VAL)
                        : Reduction::Result{term, sample}.getNeutral();
  sample->erase();
  return running.emplace_back(Running{update, f.add(Given(), type),
                                      f.add(Given(), type),
                                      f.make<ConstantOp>(start), term});
}

/// In f32 at least. Null stands for 1.
Value Repairer::multiply(Value lhs, Value rhs) {
  if (!lhs || !rhs)
    return lhs ? lhs : rhs;
  Type type = lhs.getType().isF64() || rhs.getType().isF64() ? f.b.getF64Type()
                                                             : f.b.getF32Type();
  return f.make<MulFOp>(f.convert(lhs, type), f.convert(rhs, type));
}

//===----------------------------------------------------------------------===//
// Maxima
//===----------------------------------------------------------------------===//

/// A score without its last constant factors, which the exponent's own then
/// takes up. If it is a product that is only rounded, scaled and masked with
/// -inf, it loses its roundings too. Any other keeps them, since a finite fill
/// that is added must swallow what it does in the payload. Null if `isRounded`
/// then.
Value Repairer::unscale(Value score, double &scale, bool isRounded) {
  isRounded |= !score.getType().isF32();
  if (f.get<Product>(score))
    return score.getType().isF32() ? score : Value();
  double tried = scale;
  if (Value rest = unscaleOp(score.getDefiningOp(), tried, isRounded)) {
    scale = tried;
    return rest;
  }
  return isRounded ? Value() : score;
}

Value Repairer::unscaleOp(Operation *op, double &scale, bool isRounded) {
  if (Value source = isCast(op) ? op->getOperand(0) : matchScaling(op, scale))
    return unscale(source, scale, isRounded);
  Value never = f.getFloat(f.b.getF32Type(), -HUGE_VAL);
  if (auto select = dyn_cast_if_present<SelectOp>(op))
    for (int fill : {1, 2})
      if (matchFloat(op->getOperand(fill)) == -HUGE_VAL)
        if (Value rest = unscale(op->getOperand(3 - fill), scale, isRounded))
          return f.make<SelectOp>(select.getCondition(),
                                  fill == 1 ? never : rest,
                                  fill == 1 ? rest : never);
  if (!isa_and_present<AddFOp>(op))
    return {};
  for (int side : {0, 1}) {
    auto mask = skipExtensions(op->getOperand(side)).getDefiningOp<SelectOp>();
    for (int fill : {1, 2})
      if (mask && matchFloat(mask->getOperand(fill)) == -HUGE_VAL &&
          matchFloat(mask->getOperand(3 - fill)) == 0.0)
        if (Value rest = unscale(op->getOperand(1 - side), scale, isRounded)) {
          Value masked = f.make<AddFOp>(rest, never);
          return f.make<SelectOp>(mask.getCondition(),
                                  fill == 1 ? masked : rest,
                                  fill == 1 ? rest : masked);
        }
  }
  return {};
}

const Fold *Repairer::findMaximum(Value of) const {
  for (Value input : f.getInputs())
    if (const auto *fold = f.get<Fold>(input);
        fold && is<MaximumFOp, MaxNumFOp>(fold->update) &&
        skipExtensions(fold->term) == skipExtensions(of) &&
        !f.needsFold(fold->term) && !fold->term.getType().isF64())
      return fold;
  return nullptr;
}

Repairer::Maximum Repairer::carryMaximum(const Fold &fold) {
  Value of = skipExtensions(fold.term);
  for (const Maximum &known : maxima)
    if (known.of == of && running[known.position].update == fold.update)
      return known;
  double scale = 1;
  Value unscaled = mayUnscale ? unscale(of, scale, false) : Value();
  if (!unscaled)
    std::tie(unscaled, scale) = std::pair(f.convert(of, f.b.getF32Type()), 1);
  carry(fold.update, unscaled);
  return maxima.emplace_back(Maximum{of, unscaled, scale, running.size() - 1});
}

Value Repairer::finishMaximum(const Maximum &maximum) {
  Value most = running[maximum.position].after;
  return f.convert(multiply(most, f.getFloat(most.getType(), maximum.scale)),
                   maximum.of.getType());
}

//===----------------------------------------------------------------------===//
// Sums
//===----------------------------------------------------------------------===//

Expected<Repairer::Parts> Repairer::splitPower(Operation *op) {
  // The exponent is `slope * x`, plus what does not change along the loop.
  double slope = isa<math::ExpOp>(op) ? std::numbers::log2e : 1;
  Value x = op->getOperand(0);
  const Fold *fold = nullptr;
  while (x && !(fold = findMaximum(x))) {
    Operation *part = x.getDefiningOp();
    if (isCast(part) || (isa_and_present<SubFOp, AddFOp>(part) &&
                         !f.varies(part->getOperand(1))))
      x = part->getOperand(0);
    else if (isa_and_present<AddFOp>(part) && !f.varies(part->getOperand(0)))
      x = part->getOperand(1);
    else
      x = matchScaling(part, slope);
  }
  if (!fold)
    return reject(op->getResult(0),
                  "needs a finished reduction, and no maximum of its argument "
                  "is taken, up to a shift and a positive constant factor");

  Maximum maximum = carryMaximum(*fold);
  Running &most = running[maximum.position];
  Type f32 = f.b.getF32Type();
  f.b.setLoc(op->getLoc());
  Value shift = f.make<SelectOp>(
      f.make<CmpFOp>(CmpFPredicate::OEQ, most.after, most.start),
      f.getFloat(f32, 0), most.after);
  // The difference comes first. A fused multiply-add would leave the rounding
  // error of a large maximum in the exponent.
  auto raise = [&](Value value) {
    return f.make<math::Exp2Op>(
        multiply(f.make<SubFOp>(value, shift),
                 f.getFloat(f32, slope * maximum.scale)),
        FastMathFlags::afn);
  };
  Parts parts = {.rest = raise(maximum.unscaled), .repair = raise(most.before)};
  parts.power = parts.rest;
  // A maximum that starts from NaN stays one only where all powers are NaNs
  // too.
  bool isWhole = std::isnan(matchFloat(fold->start).value_or(0)) &&
                 is<MaxNumFOp>(fold->update);
  Value top = f.rewrite(op->getResult(0), [&](Value part) {
    return part == maximum.of || (isWhole && f.get<Fold>(part) == fold)
               ? f.convert(finishMaximum(maximum), part.getType())
               : Value();
  });
  if (llvm::Error reason = finish(top).moveInto(parts.factor))
    return reason;
  return parts;
}

Expected<Repairer::Parts> Repairer::splitSelection(SelectOp op) {
  Value condition = op.getCondition();
  bool keepsFirst = matchFloat(op.getFalseValue()) == 0.0;
  if ((!keepsFirst && matchFloat(op.getTrueValue()) != 0.0) ||
      (f.varies(condition) && f.needsFold(condition)))
    return reject(op, "chooses by a finished reduction, or between two terms");
  Expected<Parts> parts = split(op->getOperand(keepsFirst ? 1 : 2));
  if (!parts)
    return parts;
  if (!keepsFirst)
    condition = f.make<XOrIOp>(condition, f.make<ConstantIntOp>(1, 1));
  if (f.varies(condition)) {
    Value rest = parts->rest ? parts->rest : f.getFloat(op.getType(), 1);
    parts->rest =
        f.make<SelectOp>(condition, rest, f.getFloat(rest.getType(), 0));
    // Where no term is chosen the sum is 0, even if the factor is a NaN.
    condition = f.add(
        Fold{getName<OrIOp>(condition), condition, f.make<ConstantIntOp>(0, 1)},
        condition.getType());
  }
  if (llvm::Error reason = finish(condition).moveInto(condition))
    return reason;
  parts->isKept =
      parts->isKept ? f.make<AndIOp>(parts->isKept, condition) : condition;
  return parts;
}

Expected<Repairer::Parts> Repairer::split(Value term) {
  if (!f.needsFold(term))
    return Parts{.rest = term};
  if (!f.varies(term)) {
    Parts parts;
    if (llvm::Error reason = finish(term).moveInto(parts.factor))
      return reason;
    return parts;
  }
  Operation *op = term.getDefiningOp();
  if (isCast(op))
    return split(op->getOperand(0));
  if (auto select = dyn_cast<SelectOp>(op))
    return splitSelection(select);
  if (isa<math::ExpOp, math::Exp2Op>(op))
    return splitPower(op);
  if (!isa<MulFOp, NegFOp, DivFOp>(op) ||
      (isa<DivFOp>(op) && f.varies(op->getOperand(1)) &&
       f.needsFold(op->getOperand(1))))
    return reject(term, "needs a finished reduction, and not as a factor");

  Expected<Parts> lhs = split(op->getOperand(0));
  if (!lhs)
    return lhs;
  Value other =
      isa<NegFOp>(op) ? f.getFloat(term.getType(), -1) : op->getOperand(1);
  if (isa<DivFOp>(op)) {
    other = f.convert(other, other.getType().isF64() ? other.getType()
                                                     : f.b.getF32Type());
    other = f.make<DivFOp>(f.getFloat(other.getType(), 1), other);
  }
  Expected<Parts> rhs = split(other);
  if (!rhs)
    return rhs;
  // Powers about different maxima could all underflow before the last step.
  if (lhs->power && rhs->power && lhs->power != rhs->power)
    return reject(term, "multiplies two different exponentials");
  lhs->rest = multiply(lhs->rest, rhs->rest);
  lhs->factor = multiply(lhs->factor, rhs->factor);
  lhs->repair = multiply(lhs->repair, rhs->repair);
  lhs->power = lhs->power ? lhs->power : rhs->power;
  if (rhs->isKept)
    lhs->isKept =
        lhs->isKept ? f.make<AndIOp>(lhs->isKept, rhs->isKept) : rhs->isKept;
  return lhs;
}

Running &Repairer::carrySum(const Parts &parts, Value term, Type type) {
  Running &sum = running.emplace_back(
      Running{type.isFloat() ? getName<AddFOp>(term) : getName<AddIOp>(term),
              f.add(Given(), type), f.add(Given(), type),
              f.make<ConstantOp>(f.b.getZeroAttr(type)), term});
  sum.repair = parts.repair ? f.convert(parts.repair, type) : Value();
  sum.power = parts.power;
  return sum;
}

Value Repairer::finishSum(const Parts &parts, const Running &sum) {
  if (!parts.factor)
    return parts.isKept ? f.make<SelectOp>(parts.isKept, sum.after, sum.start)
                        : sum.after;
  Value factor = f.convert(parts.factor, sum.after.getType());
  if (mayBeEmpty) {
    Value length = f.add(Length(), f.b.getIndexType());
    factor = f.make<SelectOp>(
        f.make<CmpIOp>(CmpIPredicate::eq, length, f.make<ConstantIndexOp>(0)),
        sum.start, factor);
  }
  Value result = f.make<MulFOp>(sum.after, factor);
  return parts.isKept ? f.make<SelectOp>(parts.isKept, result, sum.start)
                      : result;
}

/// Leaves out a start that changes nothing.
static Value startFrom(Formulas &f, Value start, OperationName update,
                       Value rest) {
  std::optional<double> number = matchFloat(start);
  bool isNeutral = is<AddFOp>(update) ? number == 0.0
                                      : is<MaximumFOp, MaxNumFOp>(update) &&
                                            number == -HUGE_VAL;
  return isNeutral ? rest : f.combine(update, start, rest);
}

/// A power alone reaches 1, so its rounding loses nothing that counts. Once it
/// is weighted or masked, the whole row may lie outside a narrow type's range.
/// Such a term is kept in units of the largest so far.
void Repairer::normalize(Parts &parts) {
  Type f32 = f.b.getF32Type();
  Value rest = f.convert(parts.rest, f32);
  Running &largest =
      carry(getName<MaxNumFOp>(rest), f.make<math::AbsFOp>(rest));
  largest.start = f.getFloat(f32, 0);
  largest.repair = parts.repair;
  largest.power = parts.power;
  auto getUnit = [&](Value size) -> Value {
    return f.make<MinNumFOp>(f.make<MaxNumFOp>(size, f.getFloat(f32, 0x1p-126)),
                             f.getFloat(f32, 0x1p126));
  };
  Value unit = getUnit(largest.after),
        inverse = f.make<DivFOp>(f.getFloat(f32, 1), unit);
  parts.rest = multiply(rest, inverse);
  parts.repair =
      multiply(multiply(parts.repair, getUnit(largest.before)), inverse);
  parts.factor = multiply(parts.factor, unit);
}

Expected<Value> Repairer::finishProduct(Value operand, Value start) {
  Expected<Parts> parts = split(operand);
  if (!parts)
    return parts.takeError();
  Type type = operand.getType();
  Value rest = parts->rest ? skipExtensions(parts->rest) : f.getFloat(type, 1);
  // A narrow type has the range for a probability, but maybe not for any other
  // term that lacks its factor.
  if (rest.getType() != type && !parts->power &&
      type.getIntOrFloatBitWidth() < 32 && f.needsFold(operand))
    return reject(operand, "rounds a term that might not fit without its "
                           "factor");
  if (parts->power && rest != parts->power && !type.isBF16() &&
      type.getIntOrFloatBitWidth() < 32) {
    normalize(*parts);
    rest = parts->rest;
  }
  Running &sum =
      carrySum(*parts, f.needsFold(operand) ? f.convert(rest, type) : operand,
               start.getType());
  return startFrom(f, start, sum.update, finishSum(*parts, sum));
}

//===----------------------------------------------------------------------===//
// Folds
//===----------------------------------------------------------------------===//

Expected<Value> Repairer::finishFold(Value value) {
  Fold fold = *f.get<Fold>(value);
  Value start, result;
  if (llvm::Error reason = finish(fold.start).moveInto(start))
    return reason;
  f.b.setLoc(value.getLoc());
  Type type = value.getType();
  auto test = fold.term.getDefiningOp<CmpFOp>();
  const Fold *maximum = test ? findMaximum(test.getLhs()) : nullptr;
  if (is<AndIOp>(fold.update) && maximum && is<MaximumFOp>(maximum->update) &&
      test.getPredicate() == CmpFPredicate::OEQ &&
      matchFloat(test.getRhs()) == -HUGE_VAL) {
    // All are -inf just if the largest is.
    Value most = finishMaximum(carryMaximum(*maximum));
    result = f.make<CmpFOp>(CmpFPredicate::OEQ, most,
                            f.getFloat(most.getType(), -HUGE_VAL));
  } else if (is<MaximumFOp, MaxNumFOp>(fold.update) && findMaximum(fold.term) &&
             !type.isF64() && matchFloat(start) &&
             !std::isnan(*matchFloat(start))) {
    result = f.convert(finishMaximum(carryMaximum(fold)), type);
  } else if (is<AddFOp>(fold.update)) {
    Expected<Parts> parts = split(fold.term);
    if (!parts)
      return parts.takeError();
    Value term =
        parts->rest ? f.convert(parts->rest, type) : f.getFloat(type, 1);
    // Two sums often differ only in their factors.
    auto twin = llvm::find_if(running, [&](const Running &other) {
      return other.update == fold.update && other.term == term;
    });
    result = finishSum(
        *parts, twin == running.end() ? carrySum(*parts, term, type) : *twin);
  } else if (f.needsFold(fold.term)) {
    return reject(value, "needs a finished reduction, and only a sum can be "
                         "repaired");
  } else {
    Running &other = carry(fold.update, fold.term);
    if (is<MaxNumFOp>(fold.update))
      other.start = f.getFloat(type, NAN);
    result = other.after;
  }
  return startFrom(f, start, fold.update, result);
}

Expected<Value> Repairer::finish(Value value) {
  for (Value input : f.findInputs(value)) {
    if (!f.get<Fold>(input) || finished.contains(input))
      continue;
    Expected<Value> result = finishFold(input);
    if (!result)
      return result;
    finished[input] = *result;
  }
  return f.rewrite(value, [&](Value part) { return finished.lookup(part); });
}

} // namespace heddle::online
