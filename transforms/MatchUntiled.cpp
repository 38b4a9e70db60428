// transform.heddle.match_untiled

#include "gpu/analysis/Limits.h"
#include "gpu/analysis/Product.h"
#include "transforms/FusionGroup.h"
#include "transforms/NarrowInputs.h"
#include "transforms/Step.h"
#include "transforms/Workload.h"
#include "transforms/quantized/Inputs.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle {

/// Whether a copy engine can read a looked-up input where it lies.
static bool isReadInPlace(const Contraction &contraction, unsigned input) {
  std::optional<Lookup> lookup = findLookup(contraction, input);
  Value table = lookup ? skipRearrangements(lookup->table) : Value();
  return table && lookup->depth == 0 &&
         lookup->side % Lookup::kLongestTile == 0 &&
         (isa<BlockArgument>(table) || matchPattern(table, m_Constant())) &&
         Workload::of(contraction).alignments[input] >= tile::kChunkBytes;
}

static bool isComputed(const Contraction &contraction, unsigned input) {
  if (std::optional<Lookup> lookup = findLookup(contraction, input);
      lookup && lookup->depth == 0) {
    // The few rows that go with an expert's weights are worth a copy.
    Workload work = Workload::of(contraction);
    std::array sides = {work.rows.value, work.columns.value};
    return !isReadInPlace(contraction, input) &&
           (sides[input] > sides[1 - input] ||
            !isReadInPlace(contraction, 1 - input));
  }
  // Written out, packed weights would take several times their room.
  if (isPacked(contraction.op->getOperand(input)))
    return true;
  auto op = skipRearrangements(contraction.op->getOperand(input))
                .getDefiningOp<linalg::LinalgOp>();
  if (!op || op.getNumReductionLoops() > 0)
    return false;
  // What follows a contraction or a reduction is stored by its kernel.
  SetVector<Operation *> upstream;
  upstream.insert(op);
  for (size_t next = 0; next < upstream.size(); ++next) {
    if (Contraction::matches(upstream[next]) ||
        tile::getChoice<tile::BlockChoiceAttr>(upstream[next]))
      return false;
    auto earlier = dyn_cast<linalg::LinalgOp>(upstream[next]);
    if (earlier && earlier.getNumReductionLoops() > 0)
      return false;
    if (earlier || isReshape(upstream[next]))
      for (Value operand :
           earlier ? earlier.getDpsInputs()
                   : SmallVector<Value>{upstream[next]->getOperand(0)})
        if (Operation *source = operand.getDefiningOp())
          upstream.insert(source);
  }
  return true;
}

static bool isPatches(Value input) {
  while (onlyMoves(input.getDefiningOp()) &&
         !readsWindows(input.getDefiningOp()))
    input = input.getDefiningOp()->getOperand(0);
  return readsWindows(input.getDefiningOp());
}

static bool hasReducedRows(const Contraction &contraction) {
  return contraction.op.hasPureTensorSemantics() &&
         !llvm::is_contained(contraction.tileLoops, -1) &&
         llvm::any_of(FusionGroup::ofRows(contraction).ops, isUntiledReduction);
}

static llvm::Error checkInputs(const Contraction &contraction,
                               ArrayAttr types) {
  auto typeOf = [&](unsigned operand) {
    return operand == 2
               ? contraction.getSumType()
               : getElementTypeOrSelf(contraction.op->getOperand(operand));
  };
  if (llvm::is_contained(contraction.tileLoops, -1))
    return refuse("an input of this contraction is a vector");
  if (llvm::is_contained(
          types, TypeAttr::get(FloatTF32Type::get(types.getContext()))) &&
      typeOf(2).isF32() && isExactInTf32(contraction))
    return llvm::Error::success();
  if (!areAlike(typeOf(0), typeOf(1)) || tile::getElementBytes(typeOf(2)) < 4 ||
      !llvm::is_contained(types, TypeAttr::get(typeOf(0))) ||
      !llvm::is_contained(types, TypeAttr::get(typeOf(1))))
    return refuse("this contraction sums {0} by {1} in {2}", typeOf(0),
                  typeOf(1), typeOf(2));
  // Matrix units sum in 32 bits, and never convert integers.
  if (tile::getElementBytes(typeOf(0)) <= 4 &&
      (tile::getElementBytes(typeOf(2)) != 4 ||
       typeOf(0).isInteger() != typeOf(2).isInteger()))
    return refuse("this contraction converts {0} to {1}", typeOf(0), typeOf(2));
  return llvm::Error::success();
}

StepResult MatchUntiledOp::apply(transform::TransformRewriter &,
                                 transform::TransformResults &,
                                 transform::TransformState &state) {
  auto check = [&](const Contraction &contraction) -> llvm::Error {
    if (llvm::Error reason = checkIsUntiled(contraction))
      return reason;
    bool computed = isComputed(contraction, 0) || isComputed(contraction, 1);
    if (computed != getComputed().value_or(computed))
      return refuse("{0} input of this contraction is computed",
                    computed ? "an" : "no");
    if (bool mixed = getElementTypeOrSelf(contraction.op->getOperand(0)) !=
                     getElementTypeOrSelf(contraction.op->getOperand(1));
        mixed != getMixed().value_or(mixed))
      return refuse("this contraction's inputs have {0}",
                    mixed ? "two types" : "one type");
    if (getPaired() && *getPaired() == findSiblings(contraction).empty())
      return refuse("this contraction has {0} sibling",
                    *getPaired() ? "no" : "a");
    if (getConvolution() &&
        *getConvolution() !=
            llvm::any_of(contraction.op.getDpsInputs(), isPatches))
      return refuse("this contraction is {0} convolution",
                    *getConvolution() ? "no" : "a");
    if (getReduced() && *getReduced() != hasReducedRows(contraction))
      return refuse("{0} reduction takes this contraction's rows",
                    *getReduced() ? "no" : "a");
    if (getScaled() && *getScaled() == contraction.getScales().empty())
      return refuse("this contraction has {0}",
                    *getScaled() ? "no scales" : "scales");
    if (getPacked() && !isPacked(contraction.op->getOperand(*getPacked())))
      return refuse("input {0} of this contraction is not packed",
                    *getPacked());
    return getInputs() ? checkInputs(contraction, *getInputs())
                       : llvm::Error::success();
  };
  SmallVector<Contraction> contractions;
  return getContractions(*this, getTarget(), state, check, contractions);
}

} // namespace heddle
