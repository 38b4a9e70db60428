#include "gpu/analysis/Reduction.h"

#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle {

using namespace arith;

/// Products of floats are missing: their order shows, and no bound allows for
/// it.
static bool isCombiner(Operation *op) {
  if (!op || op->getNumResults() != 1)
    return false;
  Type type = op->getResultTypes()[0];
  if (auto floatType = dyn_cast<FloatType>(type))
    return isa<AddFOp>(op)
               ? floatType.getWidth() >= 32
               : floatType.getWidth() >= 16 &&
                     isa<MaximumFOp, MinimumFOp, MaxNumFOp, MinNumFOp>(op);
  return type.isIntOrIndex() && isa<AddIOp, MulIOp, AndIOp, OrIOp, XOrIOp,
                                    MaxSIOp, MinSIOp, MaxUIOp, MinUIOp>(op);
}

static TypedAttr getExtreme(Type type, bool isLeast, bool isUnsigned) {
  if (auto floatType = dyn_cast<FloatType>(type))
    return FloatAttr::get(
        type, APFloat::getInf(floatType.getFloatSemantics(), isLeast));
  unsigned bits = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  APInt least =
      isUnsigned ? APInt::getZero(bits) : APInt::getSignedMinValue(bits);
  return IntegerAttr::get(type, isLeast ? least : ~least);
}

TypedAttr Reduction::Result::getNeutral() const {
  Type type = term.getType();
  if (isa<AddFOp>(update))
    return FloatAttr::get(type, -0.0);
  if (isa<MaxNumFOp, MinNumFOp>(update))
    return FloatAttr::get(
        type, APFloat::getQNaN(cast<FloatType>(type).getFloatSemantics()));
  if (isa<MulIOp>(update))
    return Builder(type.getContext()).getOneAttr(type);
  return getExtreme(type, !isa<MinimumFOp, MinSIOp, MinUIOp, AndIOp>(update),
                    !isa<MaxSIOp, MinSIOp>(update));
}

TypedAttr Reduction::getWorstKey() const {
  return getExtreme(getKey().getType(), seeksLargest, isUnsigned);
}

SmallVector<Value> Reduction::update(OpBuilder &b, ValueRange lhs,
                                     ValueRange rhs, Value wins) const {
  SmallVector<Value> next;
  for (auto [result, left, right] : llvm::zip(results, lhs, rhs)) {
    Operation *copy = b.clone(*result.update);
    copy->setOperands(result.isSelected()
                          ? SmallVector<Value>{wins, right, left}
                          : SmallVector<Value>{left, right});
    next.push_back(copy->getResult(0));
  }
  return next;
}

Value Reduction::isBetter(OpBuilder &b, Value candidate,
                          Value incumbent) const {
  Operation *copy = b.clone(*comparison);
  bool isKeyFirst = comparison->getOperand(0) == getKey();
  copy->setOperands(
      {isKeyFirst ? candidate : incumbent, isKeyFirst ? incumbent : candidate});
  return copy->getResult(0);
}

/// Fills in what the comparison seeks. Fails unless it orders a key and the
/// best so far.
static bool analyzeComparison(Reduction &reduction, ValueRange accumulators) {
  Operation *comparison = reduction.comparison;
  StringRef name;
  if (auto floats = dyn_cast<CmpFOp>(comparison);
      floats && floats.getLhs().getType().getIntOrFloatBitWidth() >= 16)
    name = stringifyEnum(floats.getPredicate());
  else if (auto integers = dyn_cast<CmpIOp>(comparison))
    name = stringifyEnum(integers.getPredicate());
  // For floats, the first letter says whether a NaN fails. For integers, it is
  // the sign.
  if (name.size() != 3 || !StringRef("gl").contains(name[1]) ||
      (isa<CmpFOp>(comparison) && name[0] != 'o'))
    return false;
  bool isKeyFirst =
      !llvm::is_contained(accumulators, comparison->getOperand(0));
  reduction.best =
      llvm::find(accumulators, comparison->getOperand(isKeyFirst)) -
      accumulators.begin();
  if (reduction.best == accumulators.size() ||
      reduction.getKey() != comparison->getOperand(!isKeyFirst))
    return false;
  reduction.seeksLargest = (name[1] == 'g') == isKeyFirst;
  reduction.isUnsigned = name[0] == 'u';
  reduction.prefersLater = name[2] == 'e';

  const Reduction::Result &best = reduction.results[reduction.best];
  reduction.stopsAtNaN = isa<MaximumFOp, MinimumFOp>(best.update);
  return best.isSelected() ||
         (isa<MaximumFOp, MinimumFOp, MaxSIOp, MinSIOp, MaxUIOp, MinUIOp>(
              best.update) &&
          best.getNeutral() == reduction.getWorstKey());
}

llvm::Expected<Reduction> Reduction::analyze(linalg::LinalgOp op) {
  if (op.getNumReductionLoops() == 0)
    return refuse("this op reduces nothing");
  auto fixed = [] {
    return refuse("its body is no sum, minimum, maximum, bitwise reduction or "
                  "argmax, and so its order is fixed");
  };
  Operation *yield = op.getBlock()->getTerminator();
  SmallVector<Value> accumulators(op.getRegionOutputArgs());
  Reduction reduction;
  for (auto [accumulator, next] :
       llvm::zip(accumulators, yield->getOperands())) {
    Operation *update = next.getDefiningOp();
    if (auto select = dyn_cast_if_present<SelectOp>(update);
        select && select.getFalseValue() == accumulator) {
      Operation *comparison = select.getCondition().getDefiningOp();
      if (!comparison ||
          (reduction.comparison && reduction.comparison != comparison))
        return fixed();
      reduction.comparison = comparison;
      reduction.results.push_back({select.getTrueValue(), update});
    } else if (isCombiner(update) &&
               llvm::is_contained(update->getOperands(), accumulator)) {
      reduction.results.push_back(
          {update->getOperand(update->getOperand(0) == accumulator), update});
    } else {
      return fixed();
    }
  }
  if (reduction.comparison && !analyzeComparison(reduction, accumulators))
    return fixed();

  // Nothing else may see an accumulator, or what is made of one.
  auto isUpdate = [&](Operation *user) {
    return llvm::any_of(reduction.results, [&](const Result &result) {
      return result.update == user;
    });
  };
  for (auto [position, result] : llvm::enumerate(reduction.results)) {
    bool isCompared = reduction.comparison && position == reduction.best;
    if (!accumulators[position].hasNUses(1 + isCompared) ||
        !result.update->hasOneUse() ||
        (reduction.comparison &&
         result.term.getDefiningOp() == reduction.comparison))
      return fixed();
  }
  if (reduction.comparison &&
      !llvm::all_of(reduction.comparison->getUsers(), isUpdate))
    return fixed();
  return reduction;
}

OpOperand *getMainInput(linalg::LinalgOp op) {
  OpOperand *main = nullptr;
  for (OpOperand *input : op.getDpsInputOperands())
    if (op.getRank(input) > (main ? op.getRank(main) : 0))
      main = input;
  return main;
}

bool reducesRows(linalg::LinalgOp op) {
  OpOperand *input = getMainInput(op);
  if (!input)
    return true;
  for (auto [index, size] : llvm::reverse(llvm::zip_equal(
           op.getMatchingIndexingMap(input).getResults(), op.getShape(input))))
    if (auto loop = dyn_cast<AffineDimExpr>(index); size != 1)
      return loop && linalg::isReductionIterator(
                         op.getIteratorTypesArray()[loop.getPosition()]);
  return true;
}

} // namespace heddle
