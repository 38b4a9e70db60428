#include "tools/explain/Traffic.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::explain {

std::optional<GlobalAccess> GlobalAccess::of(Operation *op) {
  auto describe = [&](WindowOp window, bool isWrite) {
    return GlobalAccess{op, window.getView(), window.getOrigin(),
                        getTileShape(window), isWrite};
  };
  // Multiply-adds read a window where it lies.
  if (auto window = dyn_cast<WindowOp>(op))
    return llvm::any_of(op->getUsers(), llvm::IsaPred<MmaOp>)
               ? std::optional(describe(window, false))
               : std::nullopt;
  if (isa<LoadOp, StoreOp, CopyOp>(op))
    for (OpOperand &place : op->getOpOperands())
      if (auto window = place.get().getDefiningOp<WindowOp>())
        return describe(window, /*isWrite=*/place.getOperandNumber() == 1);
  return std::nullopt;
}

/// The ops that use any of a buffer's slots.
static SmallVector<Operation *> findAccesses(Value buffer) {
  SmallVector<Operation *> accesses;
  for (Operation *slot : buffer.getUsers())
    if (isa<SlotOp>(slot))
      llvm::append_range(accesses, slot->getUsers());
  return accesses;
}

/// The ops that a tile comes from. The search ends at global memory, at
/// products and at loops.
static SmallVector<Operation *> traceBack(Value tile) {
  SmallVector<Operation *> ops;
  SetVector<Value> tiles(llvm::from_range, ValueRange(tile));
  for (size_t next = 0; next < tiles.size(); ++next) {
    Operation *op = tiles[next].getDefiningOp();
    if (!op || tiles[next].getType().isIndex())
      continue;
    ops.push_back(op);
    if (!GlobalAccess::of(op) &&
        isa<MapOp, ReduceOp, ExtractOp, BroadcastOp, ConvertOp, LoadOp, SlotOp>(
            op))
      tiles.insert_range(op->getOperands());
    if (!isa<AllocOp>(op))
      continue;
    for (Operation *user : findAccesses(tiles[next])) {
      if (auto copy = dyn_cast<CopyOp>(user); copy && copy.isInward())
        ops.push_back(copy);
      else if (auto write = dyn_cast<StoreOp>(user))
        tiles.insert(write.getValue());
    }
  }
  return ops;
}

SmallVector<GlobalAccess> findSources(Value tile) {
  SmallVector<GlobalAccess> sources;
  for (Operation *op : traceBack(tile))
    if (std::optional<GlobalAccess> read = GlobalAccess::of(op))
      sources.push_back(*read);
  return sources;
}

bool comesFromProduct(Value tile) {
  return llvm::any_of(traceBack(tile), [](Operation *op) {
    return isa<MmaWaitOp>(op) || op->walk([](MmaOp) {
                                     return WalkResult::interrupt();
                                   }).wasInterrupted();
  });
}

/// The writes that a shared buffer or a register tile reaches as it is.
static SmallVector<GlobalAccess> findDestinations(Value tile) {
  SmallVector<GlobalAccess> destinations;
  for (Operation *user : tile.getUsers()) {
    if (auto access = GlobalAccess::of(user); access && access->isWrite)
      destinations.push_back(*access);
    else if (isa<SlotOp, LoadOp, ExtractOp, ConvertOp>(user))
      destinations.append(findDestinations(user->getResult(0)));
  }
  return destinations;
}

std::string listNames(ArrayRef<GlobalAccess> accesses,
                      const runtime::Manifest &manifest) {
  std::set<int64_t> buffers;
  for (const GlobalAccess &access : accesses)
    buffers.insert(access.view.getBuffer());
  return llvm::join(llvm::map_range(buffers,
                                    [&](int64_t buffer) -> StringRef {
                                      return manifest.buffers[buffer].name;
                                    }),
                    ", ");
}

std::string getSharedName(Value buffer, const runtime::Manifest &manifest) {
  for (Operation *user : findAccesses(buffer))
    if (auto write = dyn_cast<StoreOp>(user))
      if (auto part = write.getValue().getDefiningOp<ReduceOp>();
          part && part.getInWarps())
        return "partial results";
  SmallVector<GlobalAccess> ends = findDestinations(buffer);
  if (ends.empty() && comesFromProduct(buffer))
    return "the product";
  if (ends.empty())
    ends = findSources(buffer);
  return ends.empty() ? "an intermediate" : listNames(ends, manifest);
}

} // namespace heddle::explain
