// Guards on the steps that split a reduction, or change its order.

#include "interpreter/guards/Reductions.h"

#include "interpreter/guards/Arguments.h"
#include "interpreter/guards/Guards.h"
#include "interpreter/guards/Tiling.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Linalg/TransformOps/LinalgTransformOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::transform;
using linalg::LinalgOp;

namespace heddle::interpreter {

/// The `+` of `result + term`, if that is all that the body does with a result
/// and it may be done in any order. Else null.
static Operation *getCombiner(LinalgOp op, unsigned result) {
  Operation *combiner =
      op.getBlock()->getTerminator()->getOperand(result).getDefiningOp();
  BlockArgument partial = op.getRegionOutputArgs()[result];
  return combiner && combiner->hasOneUse() && partial.hasOneUse() &&
                 *partial.user_begin() == combiner &&
                 combiner->hasTrait<OpTrait::IsCommutative>() &&
                 arith::getNeutralElement(combiner)
             ? combiner
             : nullptr;
}

LogicalResult prepareToReorder(const Step &step, LinalgOp op) {
  for (unsigned result : llvm::seq<unsigned>(op.getNumDpsInits())) {
    Operation *combiner = getCombiner(op, result);
    if (!combiner)
      return step.suspect(op)
             << getShortName(step.op) << " would change the order of a "
             << "reduction that is not a plain sum, product, minimum or "
             << "maximum; leave its reduction dimensions as they are";
    if (auto flagged =
            dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(combiner))
      step.rewriter.modifyOpInPlace(combiner, [&] {
        combiner->setAttr(
            flagged.getIntegerOverflowAttrName(),
            arith::IntegerOverflowFlagsAttr::get(
                op.getContext(), arith::IntegerOverflowFlags::none));
      });
  }
  return success();
}

/// Folds the body for a turn of `loop` that lies in the padding. Values that
/// depend on anything else are left out.
static DenseMap<Value, Attribute> foldPaddedTurn(LinalgOp op, unsigned loop,
                                                 ArrayRef<Attribute> padding) {
  DenseMap<Value, Attribute> known;
  for (OpOperand *input : op.getDpsInputOperands()) {
    if (!op.getMatchingIndexingMap(input).isFunctionOfDim(loop))
      continue;
    BlockArgument element = op.getMatchingBlockArgument(input);
    unsigned position = input->getOperandNumber();
    Attribute value = position < padding.size()
                          ? padding[position]
                          : Builder(op).getZeroAttr(element.getType());
    if (auto text = dyn_cast_if_present<StringAttr>(value))
      value = parseAttribute(text, op.getContext(), element.getType());
    if (isa_and_present<IntegerAttr, FloatAttr>(value) &&
        cast<TypedAttr>(value).getType() == element.getType())
      known[element] = value;
  }
  for (Operation &inner : op.getBlock()->without_terminator()) {
    if (inner.getNumResults() != 1 || isa<linalg::IndexOp>(inner))
      continue;
    auto operands = llvm::map_to_vector(inner.getOperands(), [&](Value value) {
      Attribute constant = known.lookup(value);
      matchPattern(value, m_Constant(&constant));
      return constant;
    });
    // Folding may change an op in place.
    OwningOpRef<Operation *> copy = inner.clone();
    SmallVector<OpFoldResult> folded;
    if (failed(copy->fold(operands, folded)) || folded.size() != 1)
      continue;
    auto same = dyn_cast<Value>(folded[0]);
    Attribute result = same ? known.lookup(same) : cast<Attribute>(folded[0]);
    known[inner.getResult(0)] = result;
  }
  return known;
}

static bool isNeutral(Attribute term, Operation *combiner) {
  if (auto number = dyn_cast_if_present<FloatAttr>(term)) {
    APFloat value = number.getValue();
    if (isa<arith::AddFOp>(combiner))
      return value.isZero();
    if (value.isInfinity())
      return value.isNegative()
                 ? isa<arith::MaxNumFOp, arith::MaximumFOp>(combiner)
                 : isa<arith::MinNumFOp, arith::MinimumFOp>(combiner);
  }
  return term == *arith::getNeutralElement(combiner);
}

LogicalResult checkCanExtend(const Step &step, LinalgOp op, unsigned loop,
                             ArrayRef<Attribute> padding) {
  for (Operation &inner : op.getBlock()->without_terminator())
    if (!isPure(&inner) || isa<tensor::ExtractOp, arith::RemSIOp,
                               arith::RemUIOp, arith::FloorDivSIOp>(inner))
      return step.suspect(op)
             << "the " << inner.getName() << " in the body is not safe to run "
             << "on padding; use sizes that divide dimension " << loop;
  if (op.getIteratorTypesArray()[loop] != utils::IteratorType::reduction)
    return success();

  DenseMap<Value, Attribute> known = foldPaddedTurn(op, loop, padding);
  for (unsigned result : llvm::seq<unsigned>(op.getNumDpsInits())) {
    Operation *combiner = getCombiner(op, result);
    if (combiner && llvm::any_of(combiner->getOperands(), [&](Value term) {
          return isNeutral(known.lookup(term), combiner);
        }))
      continue;
    auto explain = [&](auto &&message) -> LogicalResult {
      message << "padding reduction dimension " << loop << " with ";
      if (padding.empty())
        message << "zeros";
      else
        message << padding.take_front(op.getNumDpsInputs());
      message << " changes the result; ";
      if (combiner)
        message << "pad so that each new term is "
                << *arith::getNeutralElement(combiner) << ", or ";
      return message << "use a size that divides this dimension";
    };
    // Few inputs show a wrong term in a maximum, so a known one is refused.
    bool isKnown =
        combiner && llvm::any_of(combiner->getOperands(), [&](Value term) {
          return known.lookup(term) != nullptr;
        });
    return isKnown ? explain(step.emitError(op)) : explain(step.suspect(op));
  }
  return success();
}

static LogicalResult checkCanSplit(const Step &step, LinalgOp op) {
  if (op.getNumReductionLoops() == 0)
    return step.emitError(op) << "this " << op->getName() << " has no "
                              << "reduction; tile it with tile_using_for";
  if (op.hasIndexSemantics())
    step.suspect(op) << getShortName(step.op)
                     << " does not keep the meaning of "
                     << "linalg.index; tile the reduction with tile_using_for";
  return failure(failed(checkIsOnTensors(step, op)) ||
                 failed(checkHasPlainIndices(step, op)) ||
                 failed(prepareToReorder(step, op)));
}

/// `named` are the step's `reduction_dims`, which by default are all of them.
static LogicalResult checkSplitSizes(const Step &step, LinalgOp op,
                                     StringRef what, ArrayRef<int64_t> sizes,
                                     ArrayRef<int64_t> named) {
  if (failed(checkSizes(step, what, sizes, 0)) ||
      failed(checkCount(step, what, sizes.size(), op, op.getNumLoops(),
                        /*allowsFewer=*/true)) ||
      failed(checkPositions(step, "reduction dimension", named, op,
                            op.getNumLoops())) ||
      failed(checkCanSplit(step, op)) || failed(checkCanCut(step, op, sizes)))
    return failure();
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray())) {
    bool isCut = loop < sizes.size() && sizes[loop] != 0;
    bool isNamed = llvm::is_contained(named, int64_t(loop));
    if (kind != utils::IteratorType::reduction) {
      if (isCut || isNamed)
        return step.emitError(op)
               << "dimension " << loop << " is not a reduction; give it size "
               << "0 here, and tile it in a step of its own";
    } else if (isCut != (named.empty() || isNamed)) {
      step.suspect(op) << "reduction dimension " << loop << " has "
                       << (isCut ? "a " : "no ") << what
                       << "; list exactly those that "
                       << "have one in reduction_dims";
    }
  }
  return success();
}

static LogicalResult guardFor(TileReductionUsingForOp tile, const Step &step) {
  return forEachTarget<LinalgOp>(step, [&](LinalgOp op) {
    return checkSplitSizes(step, op, "tile size",
                           getNumbers(tile.getTileSizes()),
                           getNumbers(tile.getReductionDims()));
  });
}

/// Each thread takes a slice that drops a dimension of size 1. If another size
/// later folds to 1, upstream's canonicalization drops that one instead. It
/// does the same with a size that is 1 already, once any other size folds. It
/// may crash there, so no comparison can judge.
static LogicalResult checkNoHiddenUnit(const Step &step, LinalgOp op) {
  ArrayRef<int64_t> result = op.getShape(op.getDpsInitOperand(0));
  if (llvm::is_contained(result, 1) && ShapedType::isDynamicShape(result))
    return step.emitError(op)
           << "the result has both a size of 1 and a dynamic size, and "
           << "upstream would drop the wrong dimension; use other tile sizes, "
           << "or tile_reduction_using_for";
  for (auto [loop, extent] : llvm::enumerate(op.getStaticLoopRanges()))
    if (ShapedType::isDynamic(extent) &&
        getLoopBound(op, loop, presburger::BoundType::UB) == 1)
      return step.emitError(op)
             << "dimension " << loop << " is at most 1, but its size is "
             << "dynamic; tile it by 1, or canonicalize first";
  return success();
}

static LogicalResult guardForall(TileReductionUsingForallOp tile,
                                 const Step &step) {
  ArrayRef<int64_t> counts = tile.getNumThreads(), sizes = tile.getTileSizes();
  Numbers named = getNumbers(tile.getReductionDims());
  return forEachTarget<LinalgOp>(step, [&](LinalgOp op) {
    return failure(
        (!counts.empty() &&
         failed(
             checkSplitSizes(step, op, "num_threads value", counts, named))) ||
        ((counts.empty() || !sizes.empty()) &&
         failed(checkSplitSizes(step, op, "tile size", sizes, named))) ||
        failed(checkNoHiddenUnit(step, op)) ||
        failed(checkMapping(step, tile.getMappingAttr(),
                            counts.empty() ? sizes : counts)));
  });
}

static LogicalResult guardSplit(SplitReductionOp split, const Step &step) {
  if (failed(checkSizes(step, "split_factor", split.getSplitFactor(), 1)))
    return failure();
  return forEachTarget<LinalgOp>(step, [&](LinalgOp op) -> LogicalResult {
    if (failed(checkCanSplit(step, op)))
      return failure();
    uint64_t rank = op.getRank(op.getDpsInitOperand(0));
    if (split.getInsertSplitDimension() <= rank)
      return success();
    return step.emitError(op) << "insert_split_dimension "
                              << int64_t(split.getInsertSplitDimension())
                              << " is not in the result; use 0 to " << rank;
  });
}

static LogicalResult guardInterchange(InterchangeOp interchange,
                                      const Step &step) {
  ArrayRef<int64_t> order = interchange.getIteratorInterchange();
  return forEachTarget<LinalgOp>(step, [&](LinalgOp op) {
    if (failed(checkPermutation(step, "iterator_interchange", order, op,
                                op.getNumLoops())))
      return failure();
    auto kinds = op.getIteratorTypesArray();
    auto reductions = llvm::filter_to_vector(order, [&](int64_t loop) {
      return kinds[loop] == utils::IteratorType::reduction;
    });
    return llvm::is_sorted(reductions) ? success() : prepareToReorder(step, op);
  });
}

void addReductionGuards(Guards &guards) {
  guards.add(guardFor);
  guards.add(guardForall);
  guards.add(guardSplit);
  guards.add(guardInterchange);
}

} // namespace heddle::interpreter
