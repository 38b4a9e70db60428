// transform.heddle.pick_rows

#include "gpu/analysis/Reduction.h"
#include "transforms/SplitK.h"
#include "transforms/Step.h"
#include "transforms/Workload.h"

#include "mlir/Dialect/Linalg/Utils/Utils.h"

using namespace mlir;

namespace heddle {

using linalg::LinalgOp;

namespace {

struct Pick {
  int64_t parts, rows, columns;
};

/// A reduction as a matrix of results by terms.
struct Work {
  explicit Work(LinalgOp op);

  int64_t results = 1, length = 1;
  /// The results that lie side by side in the input.
  int64_t adjacent = 1;
};

} // namespace

/// A warp's loads are whole if a row has a multiple of this many elements.
static constexpr int64_t kWarpElements = 256;
/// No tile is made smaller than this for the sake of more blocks.
static constexpr int64_t kFewestElements = 1024;
static constexpr int64_t kMostParts = 1024;
/// A dynamic length is split as if it were this long, and only for a few rows.
static constexpr int64_t kGuessedLength = 1 << 17, kFewRows = 16;
/// The fewest columns of a matrix instruction's tile.
static constexpr int64_t kFewestColumns = 64;

static int64_t roundUp(int64_t size) {
  return int64_t(llvm::PowerOf2Ceil(size));
}
static int64_t roundDown(int64_t size) {
  return int64_t(llvm::bit_floor(uint64_t(std::max<int64_t>(size, 1))));
}

Work::Work(LinalgOp op) {
  SmallVector<int64_t> ranges = op.getStaticLoopRanges();
  for (auto [range, kind] : llvm::zip(ranges, op.getIteratorTypesArray())) {
    range = ShapedType::isDynamic(range)
                ? Workload::kLarge
                : std::clamp<int64_t>(range, 1, Workload::kLarge);
    int64_t &product = linalg::isReductionIterator(kind) ? length : results;
    product = std::min(product * range, Workload::kLarge);
  }
  if (OpOperand *input = getMainInput(op))
    for (AffineExpr index : op.getMatchingIndexingMap(input).getResults())
      if (auto loop = dyn_cast<AffineDimExpr>(index);
          loop && ranges[loop.getPosition()] > 1 &&
          linalg::isParallelIterator(
              op.getIteratorTypesArray()[loop.getPosition()]))
        adjacent = ranges[loop.getPosition()];
}

/// The least width that holds a row, and is a power of two times 1, 3, 5 or 7.
static int64_t fitRow(int64_t length) {
  return int64_t(llvm::alignTo(
      length,
      std::max(roundUp(length) / 8, std::min(roundUp(length), kWarpElements))));
}

static Pick pickForRows(PickRowsOp step, const Work &work) {
  int64_t elements = step.getElements(), blocks = step.getBlocks();
  bool isDynamic = work.length == Workload::kLarge;
  Pick pick = {1, 1,
               isDynamic ? std::max<int64_t>(elements / 2, 1)
                         : std::min<int64_t>(2 * elements, step.getLongest())};
  if (work.length <= int64_t(step.getLongest()))
    pick.columns = fitRow(work.length);
  else if (work.results < (isDynamic ? kFewRows + 1 : blocks))
    pick.parts = std::min(
        {blocks / work.results,
         (isDynamic ? kGuessedLength : work.length) / elements, kMostParts});
  pick.rows =
      std::min(roundDown(elements / pick.columns), roundUp(work.adjacent));
  while (pick.rows > 1 && work.results / pick.rows < blocks &&
         pick.rows * pick.columns > kFewestElements)
    pick.rows /= 2;
  return pick;
}

/// A warp goes across the columns, and each part has several tiles.
static Pick pickForColumns(PickRowsOp step, const Work &work,
                           int64_t elementBytes) {
  int64_t columns =
      std::min(roundUp(work.adjacent), 32 * tile::kChunkBytes / elementBytes);
  int64_t rows = std::min(roundDown(int64_t(step.getElements()) / columns),
                          roundUp(work.length));
  int64_t tiles = llvm::divideCeilSigned(work.results, columns);
  return {std::min({int64_t(step.getBlocks()) / tiles, work.length / (4 * rows),
                    kMostParts}),
          rows, columns};
}

static Pick pickTile(PickRowsOp step, LinalgOp op) {
  if (auto contraction = llvm::expectedToOptional(Contraction::analyze(op))) {
    int64_t columns =
        std::clamp<int64_t>(roundUp(Workload::of(*contraction).columns.value),
                            kFewestColumns, 1 << 16);
    return {1, roundDown(int64_t(step.getElements()) / columns), columns};
  }
  Work work(op);
  Pick pick = reducesRows(op)
                  ? pickForRows(step, work)
                  : pickForColumns(step, work,
                                   tile::getElementBytes(
                                       getMainInput(op)->get().getType()));
  int64_t outer = op.getStaticLoopRanges()[getSplitLoop(op)];
  pick.parts = roundDown(
      ShapedType::isStatic(outer) ? std::min(pick.parts, outer) : pick.parts);
  if (llvm::errorToBool(checkCanSplit(op, pick.parts)))
    pick.parts = 1;
  return pick;
}

StepResult PickRowsOp::apply(transform::TransformRewriter &rewriter,
                             transform::TransformResults &results,
                             transform::TransformState &state) {
  std::array<SmallVector<Attribute>, 3> numbers;
  for (Operation *op : state.getPayloadOps(getTarget())) {
    auto linalgOp = dyn_cast<LinalgOp>(op);
    if (!linalgOp || linalgOp.getNumReductionLoops() == 0)
      return refuseStep(*this, op,
                        refuse("expected a reduction, but this {0} is none",
                               op->getName().getStringRef()));
    Pick pick = pickTile(*this, linalgOp);
    for (auto [list, number] :
         llvm::zip(numbers, std::array{pick.parts, pick.rows, pick.columns}))
      list.push_back(rewriter.getI64IntegerAttr(number));
  }
  for (auto [result, list] : llvm::zip(getResults(), numbers))
    results.setParams(result, list);
  return StepResult::success();
}

} // namespace heddle
