// A product's instruction decides its accumulator's layout, and so that of the
// fill and the epilogue. Any other tile is spread evenly, in runs that suit the
// memory it goes to.

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/Passes.h"
#include "gpu/blocks/Transposition.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

using namespace mlir;

namespace heddle::tile {

static constexpr int64_t kPlainThreads = 256;

/// The register tiles that `op` wants in the same layout as each other.
static SmallVector<Value> getTiedTiles(Operation *op) {
  if (isa<scf::YieldOp>(op))
    op = op->getParentOp();
  SmallVector<Value> tiles = op->getOperands();
  llvm::append_range(tiles, op->getResults());
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    llvm::append_range(tiles, loop.getRegionIterArgs());
    llvm::append_range(tiles, loop.getYieldedValues());
  }
  llvm::erase_if(tiles,
                 [](Value tile) { return !isa<TensorType>(tile.getType()); });
  return tiles;
}

static void assignLayout(Value start, const Layout &layout) {
  SmallVector<Value> pending = {start};
  while (!pending.empty()) {
    Value tile = pending.pop_back_val();
    auto type = cast<RankedTensorType>(tile.getType());
    if (type.getEncoding())
      continue;
    tile.setType(getRegisterType(layout, type.getElementType()));
    if (Operation *op = tile.getDefiningOp())
      pending.append(getTiedTiles(op));
    for (Operation *user : tile.getUsers())
      pending.append(getTiedTiles(user));
  }
}

/// The first load of adjacent elements that a tile is computed from, or null.
static LoadOp findWideLoad(Value tile) {
  if (auto map = tile.getDefiningOp<MapOp>())
    for (Value input : map.getInputs())
      if (LoadOp load = findWideLoad(input))
        return load;
  auto load = tile.getDefiningOp<LoadOp>();
  // A scale or a bias repeats along the other dimension.
  if (!load || load.getView().getTileStride(kRows) == 0 ||
      load.getView().getTileStride(kColumns) == 0)
    return {};
  return load;
}

static void awaitAtOnce(MmaOp mma) {
  OpBuilder b(mma.getContext());
  b.setInsertionPointAfter(mma);
  mma.setAsync(true);
  auto wait = MmaWaitOp::create(b, mma.getLoc(), mma,
                                mma.getChoiceAttr().getInstruction(), 0);
  mma.getResult().replaceAllUsesExcept(wait, wait);
}

/// Whether 32 bits hold every index, with room for a ragged tile's overhang.
static bool hasSmallIndices(KernelOp kernel) {
  constexpr int64_t kLimit = int64_t{1} << 30;
  auto isSmall = [&](AffineExpr expr) {
    return std::abs(getConstant(expr).value_or(kLimit)) < kLimit;
  };
  auto isSmallView = [&](ViewAttr view) {
    AffineExpr span = view.getOffset().getResult(0);
    for (auto [size, stride] : llvm::zip(view.getSizes().getResults(),
                                         view.getStrides().getResults())) {
      if (!isSmall(size) || !isSmall(stride))
        return false;
      span = span + size * std::abs(*getConstant(stride));
    }
    return isSmall(span);
  };
  WalkResult walk = kernel.walk([&](Operation *op) {
    auto view = op->getAttrOfType<ViewAttr>("view");
    auto loop = dyn_cast<scf::ForOp>(op);
    // A payload's own index arithmetic has 64 bits.
    bool isPayloadIndex =
        isa<GatherOp>(op) ||
        (op->getParentOfType<MapOp>() &&
         llvm::any_of(op->getResultTypes(), llvm::IsaPred<IndexType>));
    bool isLong =
        loop &&
        getConstantIntValue(loop.getUpperBound()).value_or(kLimit) >= kLimit;
    return isPayloadIndex || isLong || (view && !isSmallView(view))
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return !walk.wasInterrupted() && isSmall(kernel.getClusters().getResult(0));
}

LogicalResult mapToThreads(KernelOp kernel, const Target &target) {
  auto block = takeChoice<BlockChoiceAttr>(kernel);
  int64_t threads = 0, accumulators = 0;
  for (MmaOp mma : collect<MmaOp>(kernel)) {
    MmaChoiceAttr choice = mma.getChoiceAttr();
    llvm::Expected<Layout> layout =
        planAccumulator(choice, getMmaShape(mma), target);
    Location step = choice  ? Location(choice.getStep())
                    : block ? Location(block.getStep())
                            : mma.getLoc();
    if (failed(report(step, layout.takeError())))
      return failure();
    assignLayout(mma, *layout);
    if (getLayout(mma.getType()) != *layout)
      return emitError(step) << "contractions that share a block need the same "
                                "instruction and warps; map them in one step";
    threads = std::max<int64_t>(
        threads, llvm::alignTo(layout->getThreadCount(), target.warpSize));
    accumulators += layout->getElementCount();
    if (failed(report(step,
                      checkRegisters(accumulators,
                                     getAvailableRegisters(target, threads)))))
      return failure();
    if (hasAsynchronousInstruction(mma))
      awaitAtOnce(mma);
  }
  kernel.setThreads(threads ? threads : kPlainThreads);

  auto spread = [&](Value tile, int minor, int64_t alignment) {
    Coord shape = getTileShape(tile);
    // Short runs, rather than idle threads.
    int64_t share = llvm::PowerOf2Ceil(
        llvm::divideCeil(shape[0] * shape[1], kernel.getThreads()));
    assignLayout(tile, spreadOverThreads(kernel, shape, minor,
                                         std::min(alignment, share)));
  };
  kernel.walk([&](WriteOp write) {
    SharedLayout shared =
        getSharedLayout(write.getBuffer().getDefiningOp<AllocOp>());
    LoadOp load = findWideLoad(write.getValue());
    if (load && load.getView().getMinorDim() != shared.minor)
      assignLayout(write.getValue(),
                   planTransposition(shared, load.getView().getRunAlignment(),
                                     int64_t(kernel.getThreads())));
    else
      spread(write.getValue(), shared.minor, kChunkBytes / shared.elementBytes);
  });
  kernel.walk([&](StoreOp store) {
    spread(store.getValue(), store.getView().getMinorDim(),
           store.getView().getRunAlignment());
  });
  kernel.setIndexBits(hasSmallIndices(kernel) ? 32 : 64);
  return success();
}

} // namespace heddle::tile
