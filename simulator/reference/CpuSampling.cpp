#include "simulator/reference/CpuSampling.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace heddle::reference {

/// The loops whose tiles reach `value` element by element, and nothing else.
static void findGrids(Value value, SmallVectorImpl<scf::ForallOp> &grids) {
  Operation *op = value.getDefiningOp();
  if (!op || !op->hasOneUse() || op->getNumResults() != 1)
    return;
  if (auto grid = dyn_cast<scf::ForallOp>(op))
    return grids.push_back(grid);
  auto elementwise = dyn_cast<linalg::LinalgOp>(op);
  if (!elementwise)
    return;
  AffineMap map = elementwise.getIndexingMapMatchingResult(op->getResult(0));
  for (OpOperand &operand : op->getOpOperands())
    if (map.isPermutation() &&
        elementwise.getMatchingIndexingMap(&operand) == map)
      findGrids(operand.get(), grids);
}

static Value buildHoldsSample(ImplicitLocOpBuilder &builder,
                              tensor::ParallelInsertSliceOp tile,
                              const Expectation::Output &samples) {
  int64_t count = std::ssize(samples.elements);
  auto type = VectorType::get(count, builder.getIndexType());
  auto splat = [&](OpFoldResult number) -> Value {
    return vector::BroadcastOp::create(
        builder, type,
        getValueOrCreateConstantIndexOp(builder, builder.getLoc(), number));
  };
  Value inside = arith::ConstantOp::create(
      builder, DenseElementsAttr::get(type.clone(builder.getI1Type()), true));
  for (auto [dimension, offset, size] :
       llvm::enumerate(tile.getMixedOffsets(), tile.getMixedSizes())) {
    SmallVector<int64_t> places;
    for (const Expectation::Element &sample : samples.elements)
      places.push_back(
          runtime::getCoordinates(samples.shape, sample.index)[dimension]);
    Value place = arith::ConstantOp::create(
        builder, DenseIntElementsAttr::get(type, places));
    Value distance = arith::SubIOp::create(builder, place, splat(offset));
    inside = arith::AndIOp::create(
        builder, inside,
        arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, distance,
                              splat(size)));
  }
  return vector::ReductionOp::create(builder, vector::CombiningKind::OR,
                                     inside);
}

static bool usesBuffers(Operation *root) {
  WalkResult walk = root->walk([](Operation *op) {
    return WalkResult(success(
        llvm::none_of(op->getOperandTypes(), llvm::IsaPred<BaseMemRefType>)));
  });
  return walk.wasInterrupted();
}

static bool skipTurns(scf::ForallOp grid, const Expectation::Output &samples) {
  auto inserts = grid.getTerminator().getYieldingOps();
  if (!llvm::hasSingleElement(inserts) || usesBuffers(grid))
    return false;
  auto tile = dyn_cast<tensor::ParallelInsertSliceOp>(*inserts.begin());
  if (!tile || !tile.hasUnitStride() || samples.elements.empty())
    return false;

  // The ops that place the tile stay outside the branch.
  Block *body = grid.getBody();
  SetVector<Operation *> placing;
  BackwardSliceOptions options(
      [&](Operation *op) { return op->getBlock() == body; });
  options.inclusive = options.omitBlockArguments = true;
  for (Value number : llvm::concat<Value>(tile.getOffsets(), tile.getSizes()))
    (void)getBackwardSlice(number, &placing, options);
  if (llvm::any_of(placing, [](Operation *op) { return op->getNumRegions(); }))
    return false;
  auto work = llvm::filter_to_vector(
      llvm::make_pointer_range(body->without_terminator()),
      [&](Operation *op) { return !placing.contains(op); });

  ImplicitLocOpBuilder builder(grid.getLoc(), grid.getTerminator());
  auto branch = scf::IfOp::create(builder, tile.getSourceType(),
                                  buildHoldsSample(builder, tile, samples),
                                  /*withElseRegion=*/true);
  for (Operation *op : work)
    op->moveBefore(branch.thenBlock(), branch.thenBlock()->end());
  builder.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(builder, tile.getSource());
  builder.setInsertionPointToEnd(branch.elseBlock());
  Value old = tensor::ExtractSliceOp::create(
      builder, tile.getSourceType(), tile.getDest(), tile.getMixedOffsets(),
      tile.getMixedSizes(), tile.getMixedStrides());
  scf::YieldOp::create(builder, old);
  tile.getSourceMutable().assign(branch.getResult(0));
  return true;
}

bool skipUnsampledTiles(func::FuncOp function, const Expectation &samples) {
  if (!function.getBody().hasOneBlock())
    return false;
  function.getContext()->loadDialect<vector::VectorDialect>();
  // Fusion leaves the untiled ops behind.
  IRRewriter rewriter(function.getContext());
  (void)runRegionDCE(rewriter, function.getBody());

  DenseSet<Operation *> sampled;
  for (auto [result, output] : llvm::zip(
           function.front().getTerminator()->getOperands(), samples.outputs)) {
    SmallVector<scf::ForallOp> grids;
    findGrids(result, grids);
    for (scf::ForallOp grid : grids)
      if (skipTurns(grid, output))
        sampled.insert(grid);
  }
  return !sampled.empty() && llvm::all_of(function.front(), [&](Operation &op) {
    auto structured = dyn_cast<linalg::LinalgOp>(op);
    return structured ? structured.getNumReductionLoops() == 0
                      : sampled.contains(&op) || !isa<LoopLikeOpInterface>(op);
  });
}

} // namespace heddle::reference
