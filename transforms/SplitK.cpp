// transform.heddle.split_k
//
//     parts[p, m, n] = sum over k of a[m, p, k] * b[p, k, n]
//     c[m, n]       += sum over p of parts[p, m, n]
//
// Upstream's `splitReduction` takes only a static K that the parts divide, and
// no argmax.

#include "transforms/SplitK.h"

#include "gpu/analysis/Product.h"
#include "gpu/analysis/Reduction.h"
#include "transforms/Flatten.h"
#include "transforms/Step.h"
#include "transforms/quantized/Inputs.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle {

using linalg::LinalgOp;

/// Parts of this many bytes start on a cache line, and the usual steps along K
/// divide them.
static constexpr int64_t kPartBytes = 128;

unsigned getSplitLoop(LinalgOp op) {
  SmallVector<unsigned> reduced;
  op.getReductionDims(reduced);
  auto *loop = llvm::find_if(reduced, [&](unsigned loop) {
    return op.getStaticLoopRanges()[loop] != 1;
  });
  return loop == reduced.end() ? reduced.front() : *loop;
}

/// Where an input is packed or has scales, parts are multiples of this many
/// elements, so that a step starts with a word and stays within a group.
static constexpr int64_t kPackedPart = 128;

static bool isQuantized(LinalgOp op) {
  return Contraction::matches(op) &&
         (op.getNumDpsInputs() > 2 ||
          llvm::any_of(op.getDpsInputs(), isPacked));
}

/// The bytes that parts should be a multiple of, and those of an element. Only
/// a loop that runs go along needs whole lines.
static std::pair<int64_t, int64_t> getUnit(LinalgOp op, unsigned loop) {
  if (isQuantized(op))
    return {kPackedPart, 1};
  OpOperand *input =
      Contraction::matches(op) ? &op->getOpOperand(0) : getMainInput(op);
  bool isAlongRuns =
      Contraction::matches(op) ||
      op.getMatchingIndexingMap(input).getResults().back().isFunctionOfDim(
          loop);
  return {isAlongRuns ? kPartBytes : 1,
          isAlongRuns ? tile::getElementBytes(input->get().getType())
                      : tile::kChunkBytes};
}

bool dividesEvenly(LinalgOp op, int64_t parts) {
  unsigned loop = getSplitLoop(op);
  int64_t whole = op.getStaticLoopRanges()[loop];
  return ShapedType::isStatic(whole) && whole % parts == 0 &&
         whole / parts * getUnit(op, loop).second %
                 (isQuantized(op) ? kPackedPart : tile::kChunkBytes) ==
             0;
}

llvm::Error checkCanSplit(Operation *any, int64_t parts) {
  if (llvm::Error reason = checkCanTile(any);
      reason || Contraction::matches(any) || Product::matches(any))
    return reason;
  auto op = dyn_cast<LinalgOp>(any);
  if (!op)
    return refuse("apply transform.heddle.flatten to a softmax first, and "
                  "split its reductions");
  llvm::Expected<Reduction> reduction = Reduction::analyze(op);
  if (!reduction)
    return refuse("cannot split this op: {0}", toString(reduction.takeError()));
  if (!getMainInput(op) ||
      !llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
        return map.isProjectedPermutation(/*allowZeroInResults=*/true);
      }))
    return refuse(
        "cannot split this op: it has no input, or reads windows of one");
  bool needsEveryElement =
      reduction->prefersLater ||
      llvm::any_of(*op.getBlock(), [](Operation &inner) {
        return !isSpeculatable(&inner) || !isMemoryEffectFree(&inner) ||
               isa<tensor::ExtractOp>(inner) || inner.getNumRegions() > 0;
      });
  if (parts > 1 && needsEveryElement && !dividesEvenly(op, parts))
    return refuse("this op's body cannot run on padding, so its {0} parts must "
                  "divide its length, into multiples of 16 bytes",
                  parts);
  return llvm::Error::success();
}

Split planSplit(ImplicitLocOpBuilder &b, LinalgOp op, int64_t parts) {
  unsigned loop = getSplitLoop(op);
  unsigned dim = !Contraction::matches(op) && reducesRows(op)
                     ? op.getRank(op.getDpsInitOperand(0))
                     : 0;
  auto [partBytes, bytes] = getUnit(op, loop);
  int64_t unit = llvm::divideCeilSigned(partBytes, bytes),
          known = op.getStaticLoopRanges()[loop];
  OpFoldResult k = ShapedType::isStatic(known)
                       ? b.getIndexAttr(known)
                       : op.createLoopRanges(b, b.getLoc())[loop].size;
  if (dividesEvenly(op, parts))
    return {loop, parts, k, b.getIndexAttr(known / parts), b.getIndexAttr(0),
            dim};
  if (ShapedType::isStatic(known))
    parts = llvm::divideCeilSigned(
        known, llvm::divideCeilSigned(known, parts * unit) * unit);
  auto apply = [&](AffineExpr expr) {
    return affine::makeComposedFoldedAffineApply(b, b.getLoc(), expr, {k});
  };
  AffineExpr whole = b.getAffineSymbolExpr(0);
  AffineExpr length = whole.ceilDiv(parts * unit) * unit;
  return {loop, parts, k, apply(length), apply(length * parts - whole), dim};
}

static Value createZero(ImplicitLocOpBuilder &b, Value tensor) {
  return arith::ConstantOp::create(b,
                                   b.getZeroAttr(getElementTypeOrSelf(tensor)));
}

static RankedTensorType getTypeWithSizes(Value like,
                                         ArrayRef<OpFoldResult> sizes) {
  return RankedTensorType::get(decomposeMixedValues(sizes).first,
                               getElementTypeOrSelf(like));
}

Value splitInput(ImplicitLocOpBuilder &b, Value input, unsigned dim,
                 const Split &split) {
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(), input);
  // The other input's type may say more about K, or less.
  std::optional<int64_t> length = getConstantIntValue(split.length);
  auto type = cast<RankedTensorType>(input.getType());
  if (type.isDynamicDim(dim) == length.has_value()) {
    int64_t k =
        length ? *length * split.parts - *getConstantIntValue(split.padding)
               : ShapedType::kDynamic;
    SmallVector<int64_t> shape(type.getShape());
    shape[dim] = k;
    input = tensor::CastOp::create(b, type.clone(shape), input);
  }
  if (!isZeroInteger(split.padding)) {
    SmallVector<OpFoldResult> low(sizes.size(), b.getIndexAttr(0)), high = low;
    high[dim] = split.padding;
    input = tensor::PadOp::create(b, Type(), input, low, high,
                                  createZero(b, input));
  }
  SmallVector<ReassociationIndices> groups;
  for (int64_t old = 0; old < type.getRank(); ++old)
    groups.push_back({old <= dim ? old : old + 1});
  groups[dim].push_back(dim + 1);
  sizes[dim] = split.length;
  sizes.insert(sizes.begin() + dim, b.getIndexAttr(split.parts));
  return tensor::ExpandShapeOp::create(b, getTypeWithSizes(input, sizes), input,
                                       groups, sizes);
}

/// Makes the body of the op on parts count its indices as the whole op did, and
/// pass over the padding.
static void adaptBody(ImplicitLocOpBuilder &outer, linalg::GenericOp parts,
                      const Split &split) {
  auto get = [&](OpFoldResult number) {
    return getValueOrCreateConstantIndexOp(outer, outer.getLoc(), number);
  };
  std::optional<Reduction> reduction =
      llvm::expectedToOptional(Reduction::analyze(parts));
  SmallVector<linalg::IndexOp> indices = tile::collect<linalg::IndexOp>(parts);
  // Zeros add nothing to a sum of products.
  bool masks = !isZeroInteger(split.padding) && !Contraction::matches(parts);
  if (indices.empty() && !masks)
    return;
  OpBuilder::InsertionGuard guard(outer);
  outer.setInsertionPoint(parts);
  Value length = get(split.length), whole = get(split.whole);
  auto b = ImplicitLocOpBuilder::atBlockBegin(parts.getLoc(), parts.getBody());
  Value start = arith::MulIOp::create(b, linalg::IndexOp::create(b, 0), length);
  Value position = arith::AddIOp::create(
      b, start, linalg::IndexOp::create(b, split.loop + 1));
  for (linalg::IndexOp index : indices) {
    if (index.getDim() == split.loop)
      index.replaceAllUsesWith(position);
    index.setDim(index.getDim() + 1);
  }
  if (!masks)
    return;

  Value isInside =
      arith::CmpIOp::create(b, arith::CmpIPredicate::ult, position, whole);
  for (auto [position, result] : llvm::enumerate(reduction->results)) {
    bool isKey = reduction->comparison && position == reduction->best;
    if (result.isSelected() && !isKey)
      continue;
    b.setInsertionPoint(
        isKey && reduction->comparison->isBeforeInBlock(result.update)
            ? reduction->comparison
            : result.update);
    Value term = result.term;
    Value masked = arith::SelectOp::create(
        b, isInside, term,
        arith::ConstantOp::create(b, isKey ? reduction->getWorstKey()
                                           : result.getNeutral()));
    result.update->replaceUsesOfWith(term, masked);
    if (isKey)
      reduction->comparison->replaceUsesOfWith(term, masked);
  }
}

/// What each part starts from. A selection also gets the key of what it has
/// selected, since its best may be a NaN that came later. Where it has selected
/// nothing, that key wins nothing.
static SmallVector<TypedAttr>
getStarts(LinalgOp op, const std::optional<Reduction> &reduction) {
  Builder b(op->getContext());
  if (!reduction || Contraction::matches(op))
    return {b.getZeroAttr(getElementTypeOrSelf(op->getResult(0)))};
  SmallVector<TypedAttr> starts;
  for (const Reduction::Result &result : reduction->results)
    starts.push_back(result.isSelected() ? b.getZeroAttr(result.term.getType())
                                         : result.getNeutral());
  if (!reduction->comparison)
    return starts;
  starts[reduction->best] = reduction->getWorstKey();
  auto type = dyn_cast<FloatType>(reduction->getKey().getType());
  starts.push_back(
      type ? b.getFloatAttr(type, APFloat::getQNaN(type.getFloatSemantics()))
           : reduction->getWorstKey());
  return starts;
}

/// The op on each part. The part is its first loop.
static linalg::GenericOp
reduceParts(ImplicitLocOpBuilder &b, LinalgOp op, const Split &split,
            const std::optional<Reduction> &reduction) {
  SmallVector<TypedAttr> starts = getStarts(op, reduction);
  SmallVector<Value> inputs = op.getDpsInputs(), inits;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.resize(inputs.size() + starts.size(), maps.back());
  for (auto [operand, map] : llvm::enumerate(maps)) {
    bool isInput = operand < inputs.size();
    std::optional<unsigned> dim =
        isInput ? map.getResultPosition(b.getAffineDimExpr(split.loop))
                : split.dim;
    map = map.shiftDims(1);
    if (dim)
      map = map.insertResult(b.getAffineDimExpr(0), *dim);
    if (dim && isInput)
      inputs[operand] = splitInput(b, inputs[operand], *dim, split);
  }
  SmallVector<utils::IteratorType> loops = op.getIteratorTypesArray();
  loops.insert(loops.begin(), utils::IteratorType::parallel);

  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(b, b.getLoc(), op.getDpsInits()[0]);
  sizes.insert(sizes.begin() + split.dim, b.getIndexAttr(split.parts));
  for (TypedAttr start : starts) {
    Value empty = tensor::EmptyOp::create(b, sizes, start.getType());
    inits.push_back(linalg::FillOp::create(
                        b, Value(arith::ConstantOp::create(b, start)), empty)
                        .getResult(0));
  }
  auto parts = linalg::GenericOp::create(b, ValueRange(inits).getTypes(),
                                         inputs, inits, maps, loops);
  copyScaledChoice(op, parts);
  IRMapping copies;
  op->getRegion(0).cloneInto(&parts.getRegion(), copies);
  if (std::ssize(starts) > op.getNumDpsInits()) {
    Operation *yield = parts.getBody()->getTerminator();
    Value key =
        parts.getBody()->addArgument(starts.back().getType(), b.getLoc());
    ImplicitLocOpBuilder end(b.getLoc(), yield);
    Value selected = arith::SelectOp::create(
        end, copies.lookup(reduction->comparison->getResult(0)),
        copies.lookupOrDefault(reduction->getKey()), key);
    yield->insertOperands(yield->getNumOperands(), selected);
  }
  adaptBody(b, parts, split);
  return parts;
}

/// Takes the parts' results as elements, in order.
static LinalgOp mergeParts(ImplicitLocOpBuilder &b, LinalgOp op, LinalgOp parts,
                           const Split &split,
                           const std::optional<Reduction> &reduction) {
  auto rank = unsigned(op.getRank(op.getDpsInitOperand(0)));
  if (!reduction || Contraction::matches(op))
    return linalg::ReduceOp::create(
        b, parts->getResults(), op.getDpsInits(), ArrayRef<int64_t>{0},
        [](OpBuilder &b, Location loc, ValueRange x) {
          auto kind = isa<FloatType>(x[0].getType())
                          ? arith::AtomicRMWKind::addf
                          : arith::AtomicRMWKind::addi;
          linalg::YieldOp::create(
              b, loc, arith::getReductionOp(kind, b, loc, x[1], x[0]));
        });
  AffineMap all = b.getMultiDimIdentityMap(rank + 1);
  SmallVector<AffineMap> maps(parts->getNumResults(), all);
  maps.append(op.getNumDpsInits(), all.dropResult(split.dim));
  SmallVector<utils::IteratorType> loops(rank + 1,
                                         utils::IteratorType::parallel);
  loops[split.dim] = utils::IteratorType::reduction;
  return linalg::GenericOp::create(
      b, op->getResultTypes(), parts->getResults(), op.getDpsInits(), maps,
      loops, [&](OpBuilder &b, Location loc, ValueRange x) {
        ValueRange part = x.take_front(parts->getNumResults()),
                   sofar = x.drop_front(part.size());
        Value wins =
            reduction->comparison
                ? reduction->isBetter(b, part.back(), sofar[reduction->best])
                : Value();
        linalg::YieldOp::create(b, loc,
                                reduction->update(b, sofar, part, wins));
      });
}

static Operation *splitK(RewriterBase &rewriter, LinalgOp op, int64_t count,
                         Location step) {
  if (count == 1)
    return op;
  op = raiseToTensors(rewriter, op);
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  b.setInsertionPoint(op);
  Split split = planSplit(b, op, count);
  if (split.parts == 1)
    return op;
  std::optional<Reduction> reduction =
      llvm::expectedToOptional(Reduction::analyze(op));
  linalg::GenericOp parts = reduceParts(b, op, split, reduction);
  LinalgOp merged = mergeParts(b, op, parts, split, reduction);
  if (!Contraction::matches(op) && reducesRows(op) &&
      split.parts <= kMostRepeatedParts)
    merged->setAttr(tile::RepeatChoiceAttr::kName,
                    b.getAttr<tile::RepeatChoiceAttr>(step));
  rewriter.replaceAllUsesWith(op->getResults(), merged->getResults());
  rewriter.eraseOp(op);
  return parts;
}

LogicalResult SplitKOp::verify() { return verifySizes(*this, 1); }

StepResult SplitKOp::apply(transform::TransformRewriter &rewriter,
                           transform::TransformResults &results,
                           transform::TransformState &state) {
  SmallVector<Sized> all;
  if (StepResult result = resolveEach(
          *this, state,
          [](const Sized &sized) {
            return checkCanSplit(sized.op, sized.sizes[0]);
          },
          all);
      !result.succeeded())
    return result;
  SmallVector<Operation *> parts;
  DenseSet<Operation *> erased;
  for (auto &[op, sizes] : all) {
    Operation *flat = !Contraction::matches(op) && Product::matches(op)
                          ? flatten(rewriter, op, erased)[0]
                          : op;
    parts.push_back(splitK(rewriter, cast<LinalgOp>(flat), sizes[0], getLoc()));
  }
  results.set(cast<OpResult>(getParts()), parts);
  return StepResult::success();
}

} // namespace heddle
