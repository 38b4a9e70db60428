// transform.heddle.count_tiles

#include "transforms/Step.h"

using namespace mlir;

namespace heddle {

/// A dynamic size counts as large.
static int64_t countTiles(const Contraction &contraction,
                          ArrayRef<int64_t> tile) {
  int64_t count = 1;
  for (auto [loop, size] :
       llvm::enumerate(contraction.op.getStaticLoopRanges())) {
    if (loop == contraction.reductionLoop)
      continue;
    int64_t tiles = ShapedType::isDynamic(size) ? INT32_MAX : size;
    for (int dim : {tile::kRows, tile::kColumns})
      if (int(loop) == contraction.tileLoops[dim])
        tiles = llvm::divideCeilSigned(tiles, tile[dim]);
    if (llvm::MulOverflow(count, tiles, count))
      count = INT64_MAX;
  }
  return count;
}

LogicalResult CountTilesOp::verify() { return verifySizes(*this, 2); }

StepResult CountTilesOp::apply(transform::TransformRewriter &rewriter,
                               transform::TransformResults &results,
                               transform::TransformState &state) {
  SmallVector<int64_t> sizes;
  if (StepResult result = resolveSizes(*this, state, sizes);
      !result.succeeded())
    return result;
  SmallVector<Contraction> contractions;
  if (StepResult result = getContractions(
          *this, getTarget(), state,
          [](const Contraction &) { return llvm::Error::success(); },
          contractions);
      !result.succeeded())
    return result;

  SmallVector<Attribute> counts;
  for (const Contraction &contraction : contractions)
    counts.push_back(
        rewriter.getI64IntegerAttr(countTiles(contraction, sizes)));
  results.setParams(cast<OpResult>(getCount()), counts);
  return StepResult::success();
}

} // namespace heddle
