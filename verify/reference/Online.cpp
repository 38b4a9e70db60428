#include "verify/reference/Online.h"

#include "verify/reference/Dataflow.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace heddle::reference {

using linalg::LinalgOp;

static bool isReduced(Value value) {
  return isReduction(value.getDefiningOp());
}

/// What the value is computed from, back to the last reductions.
static SetVector<Value> findElementwise(Value value) {
  return findSources(value, std::not_fn(isReduced));
}

static bool followsReduction(Value value) {
  return llvm::any_of(findElementwise(value), isReduced);
}

static bool isNarrow(Value value) {
  return value.getType().isFloat() &&
         value.getType().getIntOrFloatBitWidth() < 32;
}

static void mark(Operation *op, StringRef name) {
  op->setAttr(name, UnitAttr::get(op->getContext()));
}

static void allowRoughPower(Operation *power) {
  power->setAttr("fastmath",
                 arith::FastMathFlagsAttr::get(power->getContext(),
                                               arith::FastMathFlags::afn));
  mark(power, kMaySkipRounding);
  for (Value score : findElementwise(power->getOperand(0)))
    if (Operation *op = score.getDefiningOp();
        op && (isNarrow(score) || isa<arith::DivFOp>(op)))
      mark(op, kMaySkipRounding);
  for (Value score : findElementwise(power->getOperand(0)))
    if (auto difference = score.getDefiningOp<arith::SubFOp>();
        difference && followsReduction(difference.getRhs()))
      mark(difference, kRoundsShift);
}

/// A contraction's first input may be rounded to its own type, or to the 16
/// bits that its second input is widened from.
static void allowRoundedProbabilities(LinalgOp sum) {
  if (sum.getNumDpsInputs() != 2)
    return;
  Value first = sum.getBlock()->getArgument(0);
  auto has16Bits = [](Value value) {
    return getElementTypeOrSelf(value).isFloat(16);
  };
  SetVector<Value> sources =
      findSources(sum.getDpsInputs()[1], [&](Value value) {
        return !has16Bits(value) && !isReduced(value);
      });
  const auto *origin = llvm::find_if(sources, has16Bits);
  if (!isNarrow(first) && (!first.getType().isF32() || origin == sources.end()))
    return;
  // The reference never rounds a negation, so two of them can carry the mark.
  auto b = ImplicitLocOpBuilder::atBlockBegin(sum.getLoc(), sum.getBlock());
  auto negated = arith::NegFOp::create(b, first);
  negated->setAttr(kRoundsElsewhere, TypeAttr::get(getElementTypeOrSelf(
                                         isNarrow(first) ? first : *origin)));
  first.replaceAllUsesExcept(arith::NegFOp::create(b, negated), negated);
}

/// Whether the op's terms need a reduction that goes along the same elements:
/// both read one tensor.
static bool needsOwnRow(LinalgOp sum, const SetVector<Value> &sources) {
  return llvm::any_of(
             sources,
             [&](Value source) {
               return isReduced(source) &&
                      llvm::any_of(
                          source.getDefiningOp<LinalgOp>().getDpsInputs(),
                          [&](Value input) {
                            return llvm::any_of(
                                findElementwise(input), [&](Value shared) {
                                  auto type =
                                      dyn_cast<ShapedType>(shared.getType());
                                  return type && type.getRank() > 0 &&
                                         sources.contains(shared);
                                });
                          });
             }) &&
         isa<FloatType>(getElementTypeOrSelf(sum.getDpsInits()[0]));
}

void allowOnlineReductions(ModuleOp payload) {
  payload.walk([&](LinalgOp sum) {
    if (!isReduction(sum) || sum.getNumDpsInputs() == 0)
      return;
    SetVector<Value> sources =
        findElementwise(sum.getBlock()->back().getOperand(0));
    if (!needsOwnRow(sum, sources))
      return;
    mark(sum, kIsRescaled);
    bool hasPower = false;
    for (Value term : sources) {
      Operation *op = term.getDefiningOp();
      if (isa_and_present<math::ExpOp, math::Exp2Op>(op) &&
          followsReduction(term)) {
        allowRoughPower(op);
        hasPower = true;
      } else if (op && isNarrow(term) && followsReduction(term)) {
        mark(op, kMaySkipRounding);
      }
    }
    if (hasPower)
      allowRoundedProbabilities(sum);
  });
}

} // namespace heddle::reference
