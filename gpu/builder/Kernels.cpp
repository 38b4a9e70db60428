#include "gpu/builder/Kernels.h"

#include "gpu/builder/Overlay.h"
#include "gpu/builder/TileBuilder.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {
namespace {

/// One of the loops that the grid spreads over blocks.
struct GridLoop {
  AffineExpr extent;
  int64_t step = 1;
  /// The payload's induction variable, if there is one.
  Value counter = {};
};

/// A kernel under construction. Its axes are its loops, in order, and the last
/// two are the rows and columns of its tiles.
struct GridKernel {
  GridKernel(Program &program, Location loc, ArrayRef<GridLoop> loops);

  OwningOpRef<KernelOp> op;
  Space space;
  Frame frame;
  OpBuilder b;
};

} // namespace

GridKernel::GridKernel(Program &program, Location loc, ArrayRef<GridLoop> loops)
    : space(program.getSizes()),
      frame{unsigned(loops.size() - 2), unsigned(loops.size() - 1)},
      b(loc.getContext()) {
  Coordinates counts;
  AffineExpr blocks = b.getAffineConstantExpr(1);
  for (const GridLoop &loop : loops)
    blocks = blocks * counts.emplace_back(loop.extent.ceilDiv(loop.step));
  op = program.createKernel(loc, blocks);
  b.setInsertionPointToStart(op->getBody());

  auto coords = CoordsOp::create(
      b, loc, SmallVector<Type>(loops.size(), b.getIndexType()),
      gpu::BlockIdOp::create(b, loc, gpu::Dimension::x), getLaunchMap(counts),
      /*group=*/1);
  for (auto [loop, coord] : llvm::zip(loops, coords.getCoords()))
    space.addAxis(
        {loop.extent, loop.step,
         affine::AffineApplyOp::create(
             b, loc, b.getAffineDimExpr(0) * loop.step, ValueRange(coord))},
        loop.counter);
}

/// Gives a window one more dimension, along which it stands at the offset.
static LogicalResult applyShift(Program &program, GridKernel &kernel,
                                const Shift &shift, Window &window) {
  OpBuilder &b = kernel.b;
  Location loc = kernel.op->getLoc();
  Value offset = TileBuilder(program, kernel.space, b)
                     .importScalar(shift.offset, kernel.frame, {});
  if (!offset)
    return failure();
  requireBelow(b, loc, offset, materialize(b, loc, shift.count));
  auto prepend = [](AffineExpr first, AffineMap others) {
    Coordinates all = {first};
    llvm::append_range(all, others.getResults());
    return getLaunchMap(all);
  };
  ViewAttr view = window.view;
  window.view = b.getAttr<ViewAttr>(view.getBuffer(), view.getElementType(),
                                    prepend(shift.count, view.getSizes()),
                                    prepend(shift.stride, view.getStrides()),
                                    view.getOffset());
  window.origin.insert(window.origin.begin(), offset);
  return success();
}

/// Stores a tile at absolute coordinates, and ends the kernel.
static LogicalResult finish(Program &program, GridKernel &kernel, Value tile,
                            const Storage &storage, ArrayRef<AffineExpr> at,
                            ArrayRef<Shift> shifts = {}) {
  if (!tile)
    return failure();
  std::optional<Window> window =
      kernel.space.getWindow(kernel.b, storage, at, kernel.frame);
  if (!window)
    return emitError(tile.getLoc(), "this tile is not where its block's is");
  for (const Shift &shift : shifts)
    if (failed(applyShift(program, kernel, shift, *window)))
      return failure();
  StoreOp::create(kernel.b, kernel.op->getLoc(), window->view, window->origin,
                  window->inBounds, tile);
  for (LoadOp load : collect<LoadOp>(*kernel.op))
    if (load.getView().getBuffer() == storage.buffer)
      load.setOverwritten(true);
  program.add(std::move(kernel.op));
  return success();
}

/// The grid's loops: its batches, then its rows and columns.
static FailureOr<SmallVector<GridLoop>> getLoops(scf::ForallOp grid,
                                                 const Sizes &sizes) {
  auto block = getChoice<BlockChoiceAttr>(grid);
  if (!block)
    return emitError(grid.getLoc())
           << "this loop is not mapped to blocks; make it with "
              "transform.heddle.tile_to_blocks";
  SmallVector<GridLoop> loops;
  AffineExpr one = getAffineConstantExpr(1, grid.getContext());
  MmaChoiceAttr mma;
  grid.walk([&](linalg::LinalgOp op) {
    mma = mma ? mma : getChoice<MmaChoiceAttr>(op);
  });
  Coord shape = getBlockShape(block, mma);
  std::array<GridLoop, 2> tileLoops = {GridLoop{one, shape[kRows]},
                                       GridLoop{one, shape[kColumns]}};
  for (auto [index, lower, upper, step, counter] :
       llvm::enumerate(grid.getMixedLowerBound(), grid.getMixedUpperBound(),
                       grid.getMixedStep(), grid.getInductionVars())) {
    bool isRows = int64_t(index) == block.getRowLoop();
    bool isColumns = int64_t(index) == block.getColumnLoop();
    GridLoop loop = {sizes.getIndex(upper),
                     isRows      ? block.getRows()
                     : isColumns ? block.getColumns()
                                 : 1,
                     counter};
    if (!isZeroInteger(lower) || !loop.extent ||
        !isConstantIntValue(step, loop.step))
      return emitError(block.getStep())
             << "a later step has changed the bounds of the grid made here";
    (isRows || isColumns ? tileLoops[isColumns] : loops.emplace_back()) = loop;
  }
  llvm::append_range(loops, tileLoops);
  return loops;
}

LogicalResult buildGridKernel(Program &program, scf::ForallOp grid,
                              const Storage &storage) {
  FailureOr<SmallVector<GridLoop>> loops = getLoops(grid, program.getSizes());
  if (failed(loops))
    return failure();
  Location step = getChoice<BlockChoiceAttr>(grid).getStep();
  auto inserts = llvm::to_vector(grid.getBody()
                                     ->back()
                                     .getRegion(0)
                                     .getOps<tensor::ParallelInsertSliceOp>());
  if (grid.getNumResults() != 1 || inserts.size() != 1 ||
      inserts[0].getSourceType().getRank() != grid.getRank() ||
      inserts[0].getDestType().getRank() != grid.getRank())
    return emitError(step) << "a later step has changed what the blocks made "
                              "here write; each must write one tile";

  GridKernel kernel(program, grid.getLoc(), *loops);
  copyChoices(grid, *kernel.op);

  // The grid's loops are those of the op that makes the tile.
  Element tile = {inserts[0].getSource(), {}};
  auto last = tile.tensor.getDefiningOp<linalg::LinalgOp>();
  if (auto loop = tile.tensor.getDefiningOp<scf::ForOp>())
    loop.walk([&](linalg::LinalgOp op) { last = op; });
  if (!last || last.getNumParallelLoops() != unsigned(grid.getRank()))
    return emitError(step) << "a later step has replaced the op that makes the "
                              "tiles of these blocks";
  SmallVector<unsigned> parallel;
  last.getParallelDims(parallel);
  Coordinates at;
  AffineMap written = last.getIndexingMapsArray().back();
  for (auto [dim, offset] : llvm::enumerate(inserts[0].getMixedOffsets())) {
    unsigned axis = *kernel.space.findAxis(grid.getInductionVar(
        llvm::find(parallel, written.getDimPosition(dim)) - parallel.begin()));
    tile.at.push_back(kernel.space.getPositionInTile(axis));
    at.push_back(kernel.space.getPosition(axis));
    if (at.back() - kernel.space.translate(offset) != tile.at.back())
      return emitError(step) << "a later step has moved these blocks' tiles";
  }
  Value value =
      TileBuilder(program, kernel.space, kernel.b).build(tile, kernel.frame);
  if (getChoice<StreamChoiceAttr>(grid))
    kernel.op.get()->setAttr(
        kPartialSumsName,
        kernel.b.getI64IntegerAttr(program.reserveScratch(grid.getLoc())));
  return finish(program, kernel, value, storage, at);
}

/// A plain kernel's tile has at most this many elements. If each is a
/// reduction, a thread has one, or a wide load's worth where whole tiles are
/// combined.
static constexpr int64_t kPlainElements = 4096, kPlainColumns = 256;
static constexpr int64_t kReducedElements = 256, kStackedElements = 1024;

/// The reductions that a kernel for `root` computes: `root` itself, or those
/// that only its elementwise ops read, an element for each of their own.
static SmallVector<linalg::LinalgOp> findReductions(Operation *root) {
  SmallVector<linalg::LinalgOp> reductions;
  SmallPtrSet<Operation *, 8> elementwise;
  auto isReadInPlace = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    return isa<tensor::DimOp>(user) ||
           (elementwise.contains(user) && cast<linalg::LinalgOp>(user)
                                              .getMatchingIndexingMap(&use)
                                              .isPermutation());
  };
  // From the last op backwards, so that each comes after all of its readers.
  for (SmallPtrSet<Operation *, 8> pending = {root}; !pending.empty();) {
    Operation *op =
        *llvm::max_element(pending, std::mem_fn(&Operation::isBeforeInBlock));
    pending.erase(op);
    auto linalgOp = dyn_cast_if_present<linalg::LinalgOp>(op);
    if (!linalgOp || Contraction::matches(op) ||
        (op != root && (op->getNumResults() != 1 ||
                        !llvm::all_of(op->getUses(), isReadInPlace))))
      continue;
    if (linalgOp.getNumReductionLoops() > 0) {
      reductions.push_back(linalgOp);
      continue;
    }
    elementwise.insert(op);
    for (Value operand : op->getOperands())
      if (Operation *producer = operand.getDefiningOp();
          producer && producer->getBlock() == op->getBlock())
        pending.insert(producer);
  }
  return reductions;
}

LogicalResult buildPlainKernel(Program &program, Value tensor,
                               const Storage &storage, Source source,
                               ArrayRef<Shift> shifts) {
  SmallVector<linalg::LinalgOp> reductions;
  if (source == Source::Op ||
      (source == Source::Either && !program.isLoaded(tensor)))
    reductions = findReductions(tensor.getDefiningOp());
  int64_t elements = reductions.empty() ? kPlainElements
                     : llvm::all_of(reductions, TileBuilder::countStackedTiles)
                         ? kStackedElements
                         : kReducedElements;

  // The columns go along the storage's runs, and ranks below 2 are padded.
  auto order = llvm::to_vector(llvm::seq<unsigned>(storage.sizes.size()));
  std::ranges::sort(order, {}, [&](unsigned dim) {
    bool isLong = storage.sizes[dim] != 1;
    return std::tuple(isLong, isLong && storage.strides[dim] == 1, dim);
  });
  unsigned padding = 2 - std::min<unsigned>(2, order.size());
  SmallVector<GridLoop> loops(padding,
                              {getAffineConstantExpr(1, tensor.getContext())});
  for (unsigned dim : order)
    loops.push_back({storage.sizes[dim]});
  int64_t limit = std::min(elements, kPlainColumns);
  for (GridLoop &loop : llvm::reverse(MutableArrayRef(loops).take_back(2))) {
    int64_t extent = getConstant(loop.extent).value_or(limit);
    loop.step = llvm::PowerOf2Ceil(std::clamp<int64_t>(extent, 1, limit));
    limit = elements / loop.step;
  }

  GridKernel kernel(program, tensor.getLoc(), loops);
  Element element = {tensor, Coordinates(order.size())};
  for (auto [axis, dim] : llvm::enumerate(order))
    element.at[dim] = kernel.space.getPosition(padding + axis);
  TileBuilder builder(program, kernel.space, kernel.b, reductions);
  Value tile = source == Source::Storage ? builder.load(element, kernel.frame)
               : source == Source::Op ? builder.compute(element, kernel.frame)
                                      : builder.build(element, kernel.frame);
  return finish(program, kernel, tile, storage, element.at, shifts);
}

} // namespace heddle
