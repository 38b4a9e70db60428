// transform.heddle.split_k
//
//     parts[p, m, n] = sum over k of a[m, p, k] * b[p, k, n]
//     c[m, n]       += sum over p of parts[p, m, n]
//
// Upstream's `splitReduction` takes only a static K that the parts divide.

#include "transforms/Step.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle {
namespace {

struct Split {
  int64_t parts;
  /// Of each part, and of the zeros after the end of K.
  OpFoldResult length, padding;
};

} // namespace

/// Parts of this many bytes start on a cache line, and the usual steps along K
/// divide them.
static constexpr int64_t kPartBytes = 128;

static unsigned getDimOfK(const Contraction &contraction, unsigned input) {
  AffineMap map = contraction.op.getIndexingMapsArray()[input];
  return *map.getResultPosition(
      getAffineDimExpr(contraction.reductionLoop, map.getContext()));
}

static Split planSplit(ImplicitLocOpBuilder &b, const Contraction &contraction,
                       int64_t parts) {
  Value input = contraction.op->getOperand(0);
  int64_t bytes = tile::getElementBytes(input.getType());
  int64_t unit = llvm::divideCeilSigned(kPartBytes, bytes);
  OpFoldResult k =
      tensor::getMixedSize(b, b.getLoc(), input, getDimOfK(contraction, 0));
  if (std::optional<int64_t> known = getConstantIntValue(k)) {
    if (*known % parts == 0 && *known / parts * bytes % tile::kChunkBytes == 0)
      return {parts, b.getIndexAttr(*known / parts), b.getIndexAttr(0)};
    int64_t length = llvm::divideCeilSigned(*known, parts * unit) * unit;
    parts = llvm::divideCeilSigned(*known, length);
  }
  auto apply = [&](AffineExpr expr) {
    return affine::makeComposedFoldedAffineApply(b, b.getLoc(), expr, {k});
  };
  AffineExpr whole = b.getAffineSymbolExpr(0);
  AffineExpr length = whole.ceilDiv(parts * unit) * unit;
  return {parts, apply(length), apply(length * parts - whole)};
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

/// The input with two dimensions in place of `dim`: a part, and a place in it.
static Value splitInput(ImplicitLocOpBuilder &b, Value input, unsigned dim,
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

/// The contraction of each part, from zero. The part is its first loop.
static linalg::GenericOp contractParts(ImplicitLocOpBuilder &b,
                                       const Contraction &contraction,
                                       const Split &split) {
  linalg::LinalgOp op = contraction.op;
  SmallVector<Value> inputs = op.getDpsInputs();
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (auto [operand, map] : llvm::enumerate(maps)) {
    bool isInput = operand < inputs.size();
    unsigned dim = isInput ? getDimOfK(contraction, operand) : 0;
    map = map.shiftDims(1).insertResult(b.getAffineDimExpr(0), dim);
    if (isInput)
      inputs[operand] = splitInput(b, inputs[operand], dim, split);
  }
  SmallVector<utils::IteratorType> loops = op.getIteratorTypesArray();
  loops.insert(loops.begin(), utils::IteratorType::parallel);

  Value init = op.getDpsInits()[0];
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(), init);
  sizes.insert(sizes.begin(), b.getIndexAttr(split.parts));
  Value empty = tensor::EmptyOp::create(b, sizes, getElementTypeOrSelf(init));
  Value zeros =
      linalg::FillOp::create(b, createZero(b, init), empty).getResult(0);
  auto parts =
      linalg::GenericOp::create(b, zeros.getType(), inputs, zeros, maps, loops);
  b.cloneRegionBefore(op->getRegion(0), parts.getRegion(),
                      parts.getRegion().end());
  return parts;
}

static Operation *splitK(RewriterBase &rewriter, Contraction contraction,
                         int64_t count) {
  if (count == 1)
    return contraction.op;
  linalg::LinalgOp op = contraction.op =
      raiseToTensors(rewriter, contraction.op);
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  b.setInsertionPoint(op);
  Split split = planSplit(b, contraction, count);
  if (split.parts == 1)
    return op;
  linalg::GenericOp parts = contractParts(b, contraction, split);
  auto sum = linalg::ReduceOp::create(
      b, parts.getResults(), op.getDpsInits(), ArrayRef<int64_t>{0},
      [](OpBuilder &b, Location loc, ValueRange x) {
        auto kind = isa<FloatType>(x[0].getType()) ? arith::AtomicRMWKind::addf
                                                   : arith::AtomicRMWKind::addi;
        linalg::YieldOp::create(
            b, loc, arith::getReductionOp(kind, b, loc, x[1], x[0]));
      });
  rewriter.replaceAllUsesWith(op->getResults(), sum.getResults());
  rewriter.eraseOp(op);
  return parts;
}

LogicalResult SplitKOp::verify() { return verifySizes(*this, 1); }

StepResult SplitKOp::apply(transform::TransformRewriter &rewriter,
                           transform::TransformResults &results,
                           transform::TransformState &state) {
  SmallVector<int64_t> sizes;
  SmallVector<Contraction> contractions;
  if (StepResult result =
          resolveOperands(*this, state, checkIsUntiled, sizes, contractions);
      !result.succeeded())
    return result;
  SmallVector<Operation *> parts;
  for (const Contraction &contraction : contractions)
    parts.push_back(splitK(rewriter, contraction, sizes[0]));
  results.set(cast<OpResult>(getParts()), parts);
  return StepResult::success();
}

} // namespace heddle
