#include "transforms/Cuts.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle {

Cuts cutParallelLoops(linalg::LinalgOp op, int whole) {
  SmallVector<unsigned> parallel;
  op.getParallelDims(parallel);
  SmallVector<int64_t> ranges = op.getStaticLoopRanges();
  Cuts cuts(op.getNumLoops(), kWhole);
  for (auto [position, loop] : llvm::enumerate(parallel))
    if (ranges[loop] != 1 && int(loop) != whole)
      cuts[loop] = int(position);
  return cuts;
}

int64_t countCuts(const Cuts &cuts) {
  return std::ssize(cuts) - llvm::count(cuts, kWhole);
}

static Cuts toLoops(AffineMap map, const Cuts &dims) {
  Cuts loops(map.getNumDims(), kWhole);
  for (auto [index, cut] : llvm::zip(map.getResults(), dims))
    if (auto loop = dyn_cast<AffineDimExpr>(index))
      loops[loop.getPosition()] = cut;
  return loops;
}

/// Nothing if a computed index depends on a loop that is cut.
static std::optional<Cuts> toDimensions(AffineMap map, const Cuts &loops) {
  Cuts dims;
  for (AffineExpr index : map.getResults()) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    dims.push_back(loop ? loops[loop.getPosition()] : kWhole);
    for (auto [other, cut] : llvm::enumerate(loops))
      if (!loop && cut != kWhole && index.isFunctionOfDim(other))
        return std::nullopt;
  }
  return dims;
}

Cuts getLoopCuts(linalg::LinalgOp op, const Cuts &results) {
  return toLoops(op.getIndexingMapsArray().back(), results);
}

Cuts getResultCuts(linalg::LinalgOp op, const Cuts &loops) {
  return *toDimensions(op.getIndexingMapsArray().back(), loops);
}

/// For each dimension of an op's result, that of its source which is the very
/// same. `kWhole` where there is none. Nothing for an op of any other kind.
static std::optional<Cuts> matchDimensions(OpOperand &operand) {
  Operation *op = operand.getOwner();
  if (op->getNumResults() != 1 ||
      !isa<RankedTensorType>(op->getResultTypes()[0]) ||
      !isa<RankedTensorType>(operand.get().getType()))
    return std::nullopt;
  ArrayRef<int64_t> from = cast<ShapedType>(operand.get().getType()).getShape();
  ArrayRef<int64_t> to = cast<ShapedType>(op->getResultTypes()[0]).getShape();
  auto same = llvm::to_vector(llvm::seq<int>(int(to.size())));
  if (auto concat = dyn_cast<tensor::ConcatOp>(op))
    same[concat.getDim()] = kWhole;
  if (isa<tensor::CastOp, tensor::ConcatOp>(op))
    return same;

  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    same.clear();
    for (auto [dim, size] : llvm::enumerate(slice.getStaticSizes()))
      if (!slice.getDroppedDims()[dim])
        same.push_back(ShapedType::isStatic(size) && size == from[dim] &&
                               slice.getStaticStrides()[dim] == 1
                           ? int(dim)
                           : kWhole);
    return same;
  }
  auto expand = dyn_cast<tensor::ExpandShapeOp>(op);
  auto collapse = dyn_cast<tensor::CollapseShapeOp>(op);
  if (!expand && !collapse)
    return std::nullopt;
  llvm::fill(same, kWhole);
  for (auto [joined, group] :
       llvm::enumerate(expand ? expand.getReassociationIndices()
                              : collapse.getReassociationIndices())) {
    auto dims = llvm::filter_to_vector(
        group, [&](int64_t dim) { return (expand ? to : from)[dim] != 1; });
    if (dims.size() == 1)
      same[expand ? dims[0] : joined] = int(expand ? joined : dims[0]);
  }
  return same;
}

std::optional<Cuts> followBack(OpOperand &operand, const Cuts &results) {
  if (auto op = dyn_cast<linalg::LinalgOp>(operand.getOwner()))
    return toDimensions(op.getMatchingIndexingMap(&operand),
                        getLoopCuts(op, results));
  std::optional<Cuts> same = matchDimensions(operand);
  if (!same)
    return std::nullopt;
  Cuts cuts(cast<ShapedType>(operand.get().getType()).getRank(), kWhole);
  for (auto [source, cut] : llvm::zip(*same, results))
    if (source != kWhole)
      cuts[source] = cut;
  return countCuts(cuts) == countCuts(results) ? std::optional(cuts)
                                               : std::nullopt;
}

std::optional<Cuts> followForward(OpOperand &operand, const Cuts &cuts) {
  std::optional<Cuts> results;
  if (auto op = dyn_cast<linalg::LinalgOp>(operand.getOwner()))
    results = toDimensions(op.getIndexingMapsArray().back(),
                           toLoops(op.getMatchingIndexingMap(&operand), cuts));
  else if (results = matchDimensions(operand); results)
    for (int &dim : *results)
      dim = dim == kWhole ? kWhole : cuts[dim];
  if (!results || countCuts(*results) != countCuts(cuts) ||
      followBack(operand, *results) != cuts)
    return std::nullopt;
  return results;
}

} // namespace heddle
