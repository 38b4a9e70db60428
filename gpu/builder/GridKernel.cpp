// The kernel of a grid. Each block builds its tile of each result, and stores
// it. A result that is longer than the tile, along what the grid does not cut,
// takes several.

#include "gpu/analysis/Grid.h"
#include "gpu/builder/KernelFrame.h"
#include "gpu/builder/TileBuilder.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

using Values = TileBuilder::Values;

/// Its batches, then its rows and columns.
static FailureOr<SmallVector<BlockLoop>> getLoops(scf::ForallOp forall,
                                                  const Grid &grid, Coord shape,
                                                  const Sizes &sizes) {
  SmallVector<BlockLoop> loops;
  for (const Grid::Side &side :
       llvm::concat<const Grid::Side>(grid.batches, grid.sides)) {
    BlockLoop &loop = loops.emplace_back(
        BlockLoop{getAffineConstantExpr(1, forall.getContext()),
                  side.size,
                  {},
                  side.scale});
    if (side.loop >= 0) {
      loop.extent = sizes.getIndex(forall.getMixedUpperBound()[side.loop]);
      loop.counter = forall.getInductionVar(side.loop);
    }
    if (side.dim >= 0)
      loop.extent = sizes.getShape(forall.getResult(0))[side.dim];
    if (!loop.extent)
      return emitError(grid.step) << "the number of blocks that are made here "
                                     "is not known at launch";
  }
  for (int dim : {kRows, kColumns})
    loops.end()[dim - 2].step = shape[dim];
  return loops;
}

namespace {

/// How a block's part of a result lies along the kernel's axes.
struct Placement {
  /// For each of the result's dimensions, its axis. `kNoAxis` where the block
  /// walks along it.
  SmallVector<int> axes;
  Frame frame;
};

} // namespace

static FailureOr<Placement> place(KernelFrame &kernel,
                                  tensor::ParallelInsertSliceOp write,
                                  ArrayRef<AffineExpr> shape, Location step) {
  const Space &space = kernel.space;
  Placement placement = {SmallVector<int>(shape.size(), kNoAxis), kernel.frame};
  auto refuse =
      [&] {
        return emitError(step)
               << "each block made here must write one tile of each result, at "
                  "its own place, and a later step has changed that";
      };
  unsigned kept = 0;
  for (auto [dim, offset] : llvm::enumerate(write.getMixedOffsets())) {
    AffineExpr start = space.translate(offset);
    std::optional<int> side =
        start && start == 0 && !write.getDroppedDims()[dim]
            ? findSide(write.getSource(), kept)
            : std::nullopt;
    kept += !write.getDroppedDims()[dim];
    // A dimension that the block has whole goes along a side that is as long,
    // if there is one.
    auto suits = [&](int axis) {
      return space[axis].start == start &&
             !llvm::is_contained(placement.axes, axis) &&
             (start != 0 ||
              (llvm::is_contained(kernel.frame, axis) && shape[dim] != 1 &&
               space[axis].extent == shape[dim] &&
               (!side || kernel.frame[*side] == axis)));
    };
    int *axis = llvm::find_if(kernel.axes, suits);
    if (!start || (axis == kernel.axes.end() && start != 0) ||
        !write.hasUnitStride())
      return refuse();
    placement.axes[dim] = axis == kernel.axes.end() ? kNoAxis : *axis;
  }
  for (int axis : kernel.axes) {
    if (llvm::is_contained(placement.axes, axis))
      continue;
    if (!space[axis].hasOneStep())
      return refuse();
    // A matrix instruction has its whole tile even along one element.
    if (space[axis].extent != 1 || space[axis].step == 1)
      llvm::replace(placement.frame, axis, kNoAxis);
  }
  return placement;
}

static LogicalResult storeResult(KernelFrame &kernel, TileBuilder &builder,
                                 tensor::ParallelInsertSliceOp write,
                                 const Output &output, Location step) {
  Space &space = kernel.space;
  Coordinates shape = kernel.program.getSizes().getShape(output.tensor), walked;
  FailureOr<Placement> placement = place(kernel, write, shape, step);
  if (failed(placement) || llvm::is_contained(shape, 0))
    return placement;
  for (auto [size, axis] : llvm::zip(shape, placement->axes))
    if (axis == kNoAxis)
      walked.push_back(size);
  AffineExpr extent = space.simplify(
      llvm::product_of(walked, kernel.b.getAffineConstantExpr(1)));

  auto storeTile = [&](AffineExpr position, Frame frame,
                       ValueRange) -> FailureOr<Values> {
    Coordinates parts = space.split(position, walked), at;
    const AffineExpr *part = parts.begin();
    Element element = {write.getSource(), {}};
    for (auto [dim, axis] : llvm::enumerate(placement->axes)) {
      at.push_back(axis == kNoAxis ? *part++ : space.getPosition(axis));
      if (!write.getDroppedDims()[dim])
        element.at.push_back(
            axis == kNoAxis ? at.back()
                            : space.simplify(space.getPositionInTile(axis)));
    }
    Value tile = builder.build(element, frame);
    if (!tile || failed(builder.store(tile, output.storage, at, frame)))
      return failure();
    return Values();
  };
  Frame frame = placement->frame;
  if (extent == 1)
    return storeTile(extent - 1, frame, {});
  int dim = frame[kColumns] == kNoAxis ? kColumns
            : frame[kRows] == kNoAxis  ? kRows
                                       : -1;
  return builder.walk(write.getLoc(), extent,
                      dim < 0 ? 1 : builder.getWidth(extent, frame, dim), frame,
                      dim, {}, storeTile);
}

LogicalResult buildGridKernel(Program &program, scf::ForallOp forall,
                              ArrayRef<Output> outputs) {
  llvm::Expected<Grid> grid = Grid::analyze(forall);
  if (failed(report(blame(forall), grid.takeError())))
    return failure();
  SmallVector<tensor::ParallelInsertSliceOp> writes = getWrites(forall);
  if (writes.size() != forall.getNumResults() ||
      !llvm::equal(
          llvm::map_range(writes,
                          [](auto write) -> Value { return write.getDest(); }),
          ValueRange(forall.getRegionOutArgs())))
    return emitError(grid->step)
           << "a later step has changed what the blocks made "
              "here write; each must write one tile of each result";

  auto products = llvm::filter_to_vector(collect<Operation *>(forall),
                                         Contraction::matches);
  MmaChoiceAttr mma;
  for (Operation *product : products)
    mma = mma ? mma : getChoice<MmaChoiceAttr>(product);
  // With no product, a side that has no loop is only there to be walked along.
  Coord sides = grid->getProductShape(products.empty() ? nullptr : mma);
  FailureOr<SmallVector<BlockLoop>> loops =
      getLoops(forall, *grid, sides, program.getSizes());
  if (failed(loops))
    return failure();

  KernelFrame kernel(program, getPlaceInPayload(forall), *loops);
  for (Value counter : forall.getInductionVars())
    if (!kernel.space.translate(counter))
      kernel.space.name(counter, kernel.b.getAffineConstantExpr(0));
  copyChoices(forall, *kernel.op);
  Coord shape = {grid->sides[kRows].size, grid->sides[kColumns].size};
  kernel.op.get()->setAttr(BlockChoiceAttr::kName,
                           kernel.b.getAttr<BlockChoiceAttr>(
                               shape[kRows], shape[kColumns],
                               grid->sides[kRows].loop,
                               grid->sides[kColumns].loop, grid->step));
  TileBuilder builder(program, kernel.space, kernel.b, shape,
                      /*multiplies=*/!products.empty());
  for (const Output &output : outputs)
    if (failed(
            storeResult(kernel, builder,
                        writes[cast<OpResult>(output.tensor).getResultNumber()],
                        output, grid->step)))
      return failure();
  if (getChoice<StreamChoiceAttr>(forall))
    kernel.op.get()->setAttr(
        kPartialSumsName,
        kernel.b.getI64IntegerAttr(program.reserveScratch(forall.getLoc())));
  kernel.finish(outputs);
  return success();
}

} // namespace heddle
