// transform.heddle.stack_batches
//
//     c[b, m, n]       += a[b, m, k]       * x[b floordiv G, k, n]
//     c'[b', (g m), n] += a'[b', (g m), k] * x[b', k, n]

#include "transforms/HoistEpilogue.h"
#include "transforms/Step.h"
#include "transforms/online/Indices.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle {

using linalg::LinalgOp;

/// The batch that lies just outside the rows, in the first input and in the
/// result. -1 if there is none.
static int findBatch(const Contraction &contraction) {
  SmallVector<AffineMap> maps = contraction.op.getIndexingMapsArray();
  auto getOuter = [&](AffineMap map) {
    std::optional<unsigned> rows = map.getResultPosition(
        getAffineDimExpr(contraction.tileLoops[tile::kRows], map.getContext()));
    return *rows > 0 ? int(map.getDimPosition(*rows - 1)) : -1;
  };
  int batch =
      llvm::is_contained(contraction.tileLoops, -1) ? -1 : getOuter(maps[0]);
  return batch >= 0 && batch == getOuter(maps[2]) &&
                 maps[1].isFunctionOfDim(batch)
             ? batch
             : -1;
}

/// Whether each `count` batches in a row have the same second input.
static bool isShared(LinalgOp op, int batch, int64_t count) {
  SmallVector<int64_t> extents = op.getStaticLoopRanges();
  int64_t &batches = extents[batch];
  if (ShapedType::isStatic(batches) && batches % count)
    return false;
  batches = ShapedType::isStatic(batches) ? batches / count : batches;
  unsigned member = extents.size();
  extents.push_back(count);
  online::Indices indices(op.getContext(), extents);
  Coordinates loops(
      AffineMap::getMultiDimIdentityMap(member, op.getContext()).getResults());
  loops[batch] =
      loops[batch] * count + getAffineDimExpr(member, op.getContext());
  auto dependsOn = [&](const online::Read &element, unsigned loop) {
    return llvm::any_of(element.at, [&](AffineExpr index) {
      return index.isFunctionOfDim(loop);
    });
  };
  online::Read source =
      indices.traceBack(indices.getOperand(op->getOpOperand(1), loops));
  // Only a quotient shows that `count` divides a dynamic number of batches.
  return !dependsOn(source, member) &&
         (ShapedType::isStatic(extents[batch]) || dependsOn(source, batch));
}

namespace {

/// Moves the factor `count` from one dimension of a tensor to the next.
struct Regrouping {
  SmallVector<ReassociationIndices> getGroups(int64_t rank, int64_t pair) const;
  Value apply(ImplicitLocOpBuilder &b, Value tensor, int64_t dim,
              bool isUndone) const;

  int64_t count;
};

} // namespace

SmallVector<ReassociationIndices> Regrouping::getGroups(int64_t rank,
                                                        int64_t pair) const {
  SmallVector<ReassociationIndices> groups;
  for (int64_t dim = 0; dim < rank; ++dim)
    groups.push_back({dim <= pair ? dim : dim + 1});
  groups[pair].push_back(pair + 1);
  return groups;
}

Value Regrouping::apply(ImplicitLocOpBuilder &b, Value tensor, int64_t dim,
                        bool isUndone) const {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(b, b.getLoc(), tensor);
  auto rank = int64_t(sizes.size());
  OpFoldResult &divided = sizes[dim + isUndone];
  divided = affine::makeComposedFoldedAffineApply(
      b, b.getLoc(), b.getAffineSymbolExpr(0).floorDiv(count), {divided});
  sizes.insert(sizes.begin() + dim + 1, b.getIndexAttr(count));
  Value apart = tensor::ExpandShapeOp::create(
      b,
      RankedTensorType::get(decomposeMixedValues(sizes).first,
                            getElementTypeOrSelf(tensor)),
      tensor, getGroups(rank, dim + isUndone), sizes);
  return tensor::CollapseShapeOp::create(b, apart,
                                         getGroups(rank, dim + !isUndone));
}

static bool canStack(const Contraction &contraction, int64_t count,
                     int64_t mostRows) {
  int batch = findBatch(contraction);
  if (batch < 0 || !contraction.op.hasPureTensorSemantics() ||
      !contraction.getScales().empty())
    return false;
  int64_t rows =
      contraction.op.getStaticLoopRanges()[contraction.tileLoops[tile::kRows]];
  return ShapedType::isStatic(rows) && count <= mostRows / rows &&
         isShared(contraction.op, batch, count);
}

static Operation *stack(RewriterBase &rewriter, const Contraction &contraction,
                        int64_t count) {
  LinalgOp op = contraction.op;
  if (count == 1)
    return op;
  int batch = findBatch(contraction);
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto getDim = [&](unsigned operand) {
    return *op.getIndexingMapsArray()[operand].getResultPosition(
        b.getAffineDimExpr(batch));
  };
  Regrouping regrouping = {count};
  Value lhs = regrouping.apply(b, op->getOperand(0), getDim(0), false);
  Value rhs = op->getOperand(1), init = op.getDpsInits()[0];
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(), rhs),
                            offsets(sizes.size(), b.getIndexAttr(0)),
                            strides(sizes.size(), b.getIndexAttr(1));
  sizes[getDim(1)] = tensor::getMixedSize(b, b.getLoc(), lhs, getDim(0));
  strides[getDim(1)] = b.getIndexAttr(count);
  rhs = tensor::ExtractSliceOp::create(b, rhs, offsets, sizes, strides);
  // A fill stays one, so that the sum is seen to start from a constant.
  auto fill = init.getDefiningOp<linalg::FillOp>();
  init = regrouping.apply(b, fill ? fill.output() : init, getDim(2), false);
  if (fill)
    init = linalg::FillOp::create(
               b, fill.value(),
               Value(tensor::EmptyOp::create(
                   b, tensor::getMixedSizes(b, b.getLoc(), init),
                   getElementTypeOrSelf(init))))
               .getResult(0);

  Operation *stacked = clone(b, op, init.getType(), {lhs, rhs, init});
  Value result = regrouping.apply(b, stacked->getResult(0), getDim(2), true);
  rewriter.replaceAllUsesWith(
      op->getResult(0),
      b.createOrFold<tensor::CastOp>(op->getResultTypes()[0], result));
  rewriter.eraseOp(op);
  hoistEpilogue(rewriter, llvm::cantFail(Contraction::analyze(stacked)));
  return stacked;
}

LogicalResult StackBatchesOp::verify() { return verifySizes(*this, 1); }

StepResult StackBatchesOp::apply(transform::TransformRewriter &rewriter,
                                 transform::TransformResults &results,
                                 transform::TransformState &state) {
  constexpr int64_t kMostRows = 1024;
  SmallVector<int64_t> rows;
  SmallVector<Contraction> contractions;
  if (StepResult result =
          resolveOperands(*this, state, checkIsUntiled, rows, contractions);
      !result.succeeded())
    return result;
  int64_t count = std::min(rows[0], kMostRows);
  while (count > 1 && !llvm::all_of(contractions, [&](const Contraction &each) {
           return canStack(each, count, rows[0]);
         }))
    --count;
  results.set(cast<OpResult>(getStacked()),
              llvm::map_to_vector(contractions, [&](const Contraction &each) {
                return stack(rewriter, each, count);
              }));
  return StepResult::success();
}

} // namespace heddle
