// A product's instruction decides the kernel's threads, and its accumulator's
// layout. The layouts of the other tiles follow: see InferLayouts.h.

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/IndexWidth.h"
#include "gpu/blocks/InferLayouts.h"
#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {

/// Without a product, a block has this many threads, or twice that for a large
/// tile.
static constexpr int64_t kPlainThreads = 256, kLargeTile = 8192;
/// Where rows are reduced, a small tile has fewer threads, with this many
/// elements each.
static constexpr int64_t kFewestElements = 8;
/// No thread has registers for more of one tile.
static constexpr int64_t kMostElements = 512;

static void awaitAtOnce(MmaOp mma) {
  OpBuilder b(mma.getContext());
  b.setInsertionPointAfter(mma);
  mma.setAsync(true);
  auto wait = MmaWaitOp::create(b, mma.getLoc(), mma,
                                mma.getChoiceAttr().getInstruction(), 0);
  mma.getResult().replaceAllUsesExcept(wait, wait);
}

/// For an instruction that reads both operands from shared memory.
static void storeFirstOperand(MmaOp mma) {
  ImplicitLocOpBuilder b(mma.getLoc(), mma);
  Value tile = mma.getA();
  Value slot = getSlot(b, allocateShared(b, b.getLoc(), getTileShape(tile),
                                         getElementTypeOrSelf(tile), kColumns));
  StoreOp::create(b, tile, slot);
  mma.getAMutable().set(slot);
}

int64_t countAccumulators(KernelOp kernel) {
  int64_t most = 0;
  kernel.walk([&](Block *step) {
    int64_t held = 0;
    for (MmaOp mma : step->getOps<MmaOp>())
      // Steps that were unrolled hand one accumulator on.
      if (hasLayout(mma.getType()) && !isa_and_present<MmaOp, MmaWaitOp>(
                                          mma.getAccumulator().getDefiningOp()))
        held += getLayout(mma.getType()).getElementCount();
    most = std::max(most, held);
  });
  return most;
}

static SmallVector<RankedTensorType> collectTileTypes(KernelOp kernel) {
  SmallVector<RankedTensorType> types;
  kernel.walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      if (auto tile = dyn_cast<RankedTensorType>(type))
        types.push_back(tile);
  });
  return types;
}

/// A row of 768 elements, say, divides between fewer threads than one of 1024.
static int64_t countBusyThreads(KernelOp kernel) {
  int64_t threads = 1;
  for (Type type : collectTileTypes(kernel))
    threads = std::max(threads, getLayout(type).getThreadCount());
  return threads;
}

static int64_t countPlainThreads(KernelOp kernel, const Target &target) {
  int64_t elements = 0;
  for (RankedTensorType type : collectTileTypes(kernel))
    elements = std::max(elements, type.getNumElements());
  if (elements > kLargeTile)
    return 2 * kPlainThreads;
  if (collect<ReduceOp>(kernel).empty())
    return kPlainThreads;
  return std::clamp<int64_t>(llvm::PowerOf2Ceil(elements / kFewestElements),
                             target.warpSize, kPlainThreads);
}

static llvm::Error checkElements(KernelOp kernel) {
  for (RankedTensorType type : collectTileTypes(kernel))
    if (int64_t count = getLayout(type).getElementCount();
        count > kMostElements)
      return refuse(
          "a thread would hold {0} elements of a tile of {1}x{2}; use a "
          "smaller tile, whose sizes are multiples of a large power of two",
          count, type.getDimSize(kRows), type.getDimSize(kColumns));
  return llvm::Error::success();
}

LogicalResult mapToThreads(KernelOp kernel, const Target &target) {
  auto block = takeChoice<BlockChoiceAttr>(kernel);
  Location tiling = block ? Location(block.getStep()) : kernel.getLoc();
  int64_t threads = 0;
  for (MmaOp mma : collect<MmaOp>(kernel)) {
    MmaChoiceAttr choice = mma.getChoiceAttr();
    llvm::Expected<Layout> layout =
        planAccumulator(choice, getMmaShape(mma), target);
    Location step = choice ? Location(choice.getStep()) : tiling;
    if (failed(report(step, layout.takeError())))
      return failure();
    int64_t own = llvm::alignTo(layout->getThreadCount(), target.warpSize);
    if (threads && own != threads)
      return emitError(step) << "contractions that share a block need the same "
                                "number of warps; map them in one step";
    threads = own;
    if (sumsInTensorMemory(choice) && mma.hasAInRegisters())
      storeFirstOperand(mma);
    if (hasAsynchronousInstruction(mma))
      awaitAtOnce(mma);
    mma.getResult().setType(
        getRegisterType(*layout, mma.getType().getElementType()));
    if (failed(report(step,
                      checkRegisters(countAccumulators(kernel),
                                     getAvailableRegisters(target, threads)))))
      return failure();
  }
  kernel.setThreads(threads ? threads : countPlainThreads(kernel, target));
  inferLayouts(kernel);
  if (!threads && !collect<ReduceOp>(kernel).empty())
    kernel.setThreads(llvm::alignTo(countBusyThreads(kernel), target.warpSize));
  kernel.setIndexBits(hasSmallIndices(kernel) ? 32 : 64);
  return report(tiling, checkElements(kernel));
}

} // namespace heddle::tile
