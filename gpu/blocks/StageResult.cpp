// A store of a register tile becomes writes to shared memory and copies out of
// it. The tile goes in chunks through two slots, so that one is written while
// the other is still being read.

#include "gpu/blocks/Passes.h"
#include "gpu/scheduled/Limits.h"

using namespace mlir;

namespace heddle::tile {
namespace {

struct Chunking {
  Layout layout;
  /// The dimension that is cut.
  int dim;
  int64_t slots;
};

} // namespace

/// A run this long fills a line of the cache.
static constexpr int64_t kLineBytes = 128;

/// The ways to cut a tile, from the best: the narrowest whose runs fill a line,
/// then ever narrower ones, then cuts across the runs.
static SmallVector<std::pair<int, int64_t>> getCuts(Coord shape, int minor,
                                                    int64_t elementBytes) {
  SmallVector<std::pair<int, int64_t>> cuts;
  int64_t line = std::min(shape[minor], kLineBytes / elementBytes);
  for (int64_t size = line; size <= shape[minor]; ++size)
    cuts.emplace_back(minor, size);
  for (int64_t size = line - 1; size > 0; --size)
    if (size * elementBytes % kChunkBytes == 0)
      cuts.emplace_back(minor, size);
  for (int64_t size = shape[1 - minor] - 1; size > 0; --size)
    cuts.emplace_back(1 - minor, size);
  return cuts;
}

static llvm::Expected<Chunking> planChunks(StoreOp store, bool isAsync,
                                           int64_t freeBytes) {
  Layout layout = getLayout(store.getValue().getType());
  int minor = store.getView().getMinorDim();
  int64_t elementBytes = getElementBytes(store.getValue().getType());
  int64_t least = std::numeric_limits<int64_t>::max();
  for (auto [dim, size] : getCuts(layout.getShape(), minor, elementBytes)) {
    std::optional<Layout> chunk = layout.takeFront(dim, size);
    if (!chunk)
      continue;
    int64_t bytes =
        SharedLayout{chunk->getShape(), elementBytes, minor}.getSlotBytes();
    least = std::min(least, bytes);
    bool overlaps = isAsync && size < layout.getShape()[dim];
    if (bytes <= freeBytes)
      return Chunking{*chunk, dim, overlaps && 2 * bytes <= freeBytes ? 2 : 1};
  }
  return refuse("staging the result needs {0} bytes of shared memory, but the "
                "operands leave {1}; use fewer stages or a smaller tile",
                least, std::max<int64_t>(freeBytes, 0));
}

static LogicalResult stage(KernelOp kernel, StoreOp store,
                           StageChoiceAttr choice, const Target &target) {
  ImplicitLocOpBuilder b(choice.getStep(), kernel.getContext());
  Attribute engine = choice.getEngine();
  if (failed(report(b.getLoc(), checkResultEngine(engine, target))))
    return failure();
  if (isBulk(engine) && !cast<CopyEngine>(engine).canAccess(store.getView()))
    engine = b.getAttr<VectorAttr>();
  auto copy = b.getAttr<CopyChoiceAttr>(engine, choice.getStep());
  llvm::Expected<Chunking> plan =
      planChunks(store, isAsynchronous(copy),
                 target.maxSharedBytes - countSharedBytes(kernel));
  if (failed(report(b.getLoc(), plan.takeError())))
    return failure();

  Type type = store.getView().getElementType();
  Coord shape = plan->layout.getShape();
  b.setInsertionPointToStart(kernel.getBody());
  Value buffer = AllocOp::create(b, getSharedType(shape, type),
                                 store.getView().getMinorDim(), plan->slots);
  b.setInsertionPoint(store);
  int dim = plan->dim;
  for (int64_t chunk = 0;
       chunk * shape[dim] < getTileShape(store.getValue())[dim]; ++chunk) {
    Coord at = {0, 0};
    at[dim] = chunk * shape[dim];
    Value part =
        ExtractOp::create(b, getRegisterType(plan->layout, type),
                          store.getValue(), ArrayRef(at), ArrayRef(shape));
    Value slot = arith::ConstantIndexOp::create(b, chunk % plan->slots);
    WriteOp::create(b, part, buffer, slot);
    SmallVector<Value> origin = store.getOrigin();
    Value &moved = origin[origin.size() - 2 + dim];
    moved = affine::AffineApplyOp::create(b, b.getAffineDimExpr(0) + at[dim],
                                          ValueRange(moved));
    CopyOutOp::create(b, store.getView(), origin, store.getInBounds(), buffer,
                      slot, copy);
  }
  store.erase();
  return success();
}

LogicalResult stageResult(KernelOp kernel, const Target &target) {
  if (auto choice = takeChoice<StageChoiceAttr>(kernel))
    for (StoreOp store : collect<StoreOp>(kernel))
      if (failed(stage(kernel, store, choice, target)))
        return failure();
  return success();
}

} // namespace heddle::tile
