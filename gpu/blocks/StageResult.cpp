// A store of a register tile becomes writes to shared memory and copies out of
// it. The tile goes in chunks through two slots, so that one is written while
// the other is still being read. Where each warp has a band of a chunk's runs,
// it writes and copies that band by itself, and no warp waits for another.

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/Passes.h"

using namespace mlir;

namespace heddle::tile {
namespace {

struct Chunking {
  Layout layout;
  int64_t slots;
  bool isBanded;
};

} // namespace

/// A run this long fills a line of the cache.
static constexpr int64_t kLineBytes = 128;

/// The shapes of a chunk, from the best: the narrowest whose runs fill a line,
/// then ever narrower ones, and then the same with fewer and fewer runs.
static SmallVector<Layout> getChunks(const Layout &layout, int minor,
                                     int64_t elementBytes) {
  Coord shape = layout.getShape();
  int64_t line = std::min(shape[minor], kLineBytes / elementBytes);
  auto lengths = llvm::to_vector(llvm::seq_inclusive(line, shape[minor]));
  for (int64_t length = line - 1; length > 0; --length)
    if (length * elementBytes % kChunkBytes == 0)
      lengths.push_back(length);

  SmallVector<Layout> chunks;
  for (int64_t runs = shape[1 - minor]; runs > 0; --runs)
    if (std::optional<Layout> band = layout.takeFront(1 - minor, runs))
      for (int64_t length : lengths)
        if (std::optional<Layout> chunk = band->takeFront(minor, length))
          chunks.push_back(*chunk);
  return chunks;
}

static llvm::Expected<Chunking> planChunks(KernelOp kernel, StoreOp store,
                                           bool isAsync, const Target &target) {
  Layout layout = getLayout(store.getValue().getType());
  int minor = getMinorDim(store.getPlace());
  int64_t elementBytes = getElementBytes(store.getValue().getType());
  int64_t freeBytes = (target.maxSharedBytes - countSharedBytes(kernel)) /
                      int64_t(kernel.getTeams());
  // A band starts where the swizzle's period does.
  auto isBanded = [&](const Layout &chunk) {
    auto threads = int64_t(kernel.getThreads());
    int64_t bands = threads / target.warpSize;
    return chunk.getThreadCount() == threads &&
           chunk.isBanded(1 - minor, target.warpSize) &&
           chunk.getShape()[1 - minor] / bands % SharedLayout::kPeriodRuns == 0;
  };
  SmallVector<Layout> all = getChunks(layout, minor, elementBytes);
  SmallVector<Layout> chunks = llvm::filter_to_vector(all, isBanded);
  chunks.append(all);

  int64_t least = std::numeric_limits<int64_t>::max();
  for (const Layout &chunk : chunks) {
    int64_t bytes =
        SharedLayout{chunk.getShape(), elementBytes, minor}.getSlotBytes();
    least = std::min(least, bytes);
    bool overlaps = isAsync && chunk.getShape() != layout.getShape();
    if (bytes <= freeBytes)
      return Chunking{chunk, overlaps && 2 * bytes <= freeBytes ? 2 : 1,
                      isBanded(chunk)};
  }
  return refuse("staging the result needs {0} bytes of shared memory, but the "
                "operands leave {1}; use fewer stages or a smaller tile",
                least, std::max<int64_t>(freeBytes, 0));
}

/// A bulk engine writes whole pieces of 16 bytes, even where a run ends inside
/// one. Only in the workspace is the rest of that piece nobody's.
static bool canWriteInPieces(KernelOp kernel, ViewAttr view) {
  return isMultiple(view.getTileSize(view.getMinorDim()),
                    kChunkBytes / getElementBytes(view.getElementType())) ||
         llvm::any_of(kernel->getBlock()->getOps<BufferOp>(),
                      [&](BufferOp scratch) {
                        return int64_t(scratch.getBuffer()) == view.getBuffer();
                      });
}

static LogicalResult stage(KernelOp kernel, StoreOp store,
                           StageChoiceAttr choice, const Target &target) {
  ImplicitLocOpBuilder b(choice.getStep(), kernel.getContext());
  WindowOp window = store.getWindow();
  ViewAttr view = window.getView();
  Attribute engine = choice.getEngine();
  if (failed(report(b.getLoc(), checkResultEngine(engine, target))))
    return failure();
  if (isBulk(engine) && !(cast<CopyEngine>(engine).canAccess(view) &&
                          canWriteInPieces(kernel, view)))
    engine = b.getAttr<VectorAttr>();
  auto copy = b.getAttr<CopyChoiceAttr>(engine, choice.getStep());
  llvm::Expected<Chunking> plan =
      planChunks(kernel, store, isAsynchronous(copy), target);
  if (failed(report(b.getLoc(), plan.takeError())))
    return failure();

  Type type = view.getElementType();
  Coord shape = plan->layout.getShape();
  b.setInsertionPoint(store);
  AllocOp buffer = allocateShared(b, b.getLoc(), shape, type,
                                  view.getMinorDim(), plan->slots);
  if (Operation *first = &kernel.getBody()->front(); first != buffer)
    buffer->moveBefore(first);
  buffer.setBanded(plan->isBanded);
  Coord whole = getTileShape(store.getValue());
  int64_t across = whole[kColumns] / shape[kColumns];
  for (int64_t chunk = 0; chunk < whole[kRows] / shape[kRows] * across;
       ++chunk) {
    Coord at = {chunk / across * shape[kRows],
                chunk % across * shape[kColumns]};
    Value part = ExtractOp::create(b, getRegisterType(plan->layout, type),
                                   store.getValue(), ArrayRef(at));
    Value slot = getSlot(b, buffer, chunk % plan->slots);
    StoreOp::create(b, part, slot);
    SmallVector<Value> origin = window.getOrigin();
    for (auto [index, by] : llvm::zip(MutableArrayRef(origin).take_back(2), at))
      index = affine::AffineApplyOp::create(b, b.getAffineDimExpr(0) + by,
                                            ValueRange(index));
    Value to = WindowOp::create(b, b.getType<GlobalType>(ArrayRef(shape), type),
                                view, origin, window.getInBounds());
    CopyOp::create(b, slot, to, copy, MulticastAttr());
  }
  store.erase();
  return success();
}

LogicalResult stageResult(KernelOp kernel, const Target &target) {
  auto choice = takeChoice<StageChoiceAttr>(kernel);
  SmallVector<StoreOp> stores = collectGlobal<StoreOp>(kernel);
  if (!choice || stores.empty())
    return success();
  // The first of the largest. The others are of reduced rows, or of partial
  // sums.
  StoreOp result = *std::ranges::max_element(stores, {}, [](StoreOp store) {
    return store.getValue().getType().getNumElements();
  });
  return stage(kernel, result, choice, target);
}

} // namespace heddle::tile
