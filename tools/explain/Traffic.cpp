#include "tools/explain/Traffic.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::explain {

std::optional<GlobalAccess> GlobalAccess::of(Operation *op) {
  auto describe = [](auto access, Value tile) {
    return GlobalAccess{access, access.getView(), access.getOrigin(),
                        getTileShape(tile), isa<StoreOp, CopyOutOp>(access)};
  };
  return TypeSwitch<Operation *, std::optional<GlobalAccess>>(op)
      .Case<LoadOp, WindowOp>(
          [&](auto read) { return describe(read, read.getResult()); })
      .Case<CopyInOp, CopyOutOp>(
          [&](auto copy) { return describe(copy, copy.getBuffer()); })
      .Case([&](StoreOp store) { return describe(store, store.getValue()); })
      .Default(std::nullopt);
}

SmallVector<GlobalAccess> findSources(Value tile) {
  SmallVector<GlobalAccess> sources;
  SetVector<Value> tiles(llvm::from_range, ValueRange(tile));
  for (size_t next = 0; next < tiles.size(); ++next) {
    Operation *op = tiles[next].getDefiningOp();
    if (isa_and_present<LoadOp, WindowOp>(op))
      sources.push_back(*GlobalAccess::of(op));
    else if (isa_and_present<MapOp, ExtractOp>(op))
      tiles.insert_range(op->getOperands());
    else if (auto read = dyn_cast_if_present<ReadOp>(op))
      tiles.insert(read.getBuffer());
    if (!isa_and_present<AllocOp>(op))
      continue;
    for (Operation *user : op->getUsers()) {
      if (isa<CopyInOp>(user))
        sources.push_back(*GlobalAccess::of(user));
      else if (auto write = dyn_cast<WriteOp>(user))
        tiles.insert(write.getValue());
    }
  }
  return sources;
}

/// The writes that a shared buffer or a register tile reaches as it is.
static SmallVector<GlobalAccess> findDestinations(Value tile) {
  SmallVector<GlobalAccess> destinations;
  for (Operation *user : tile.getUsers()) {
    if (isa<StoreOp, CopyOutOp>(user))
      destinations.push_back(*GlobalAccess::of(user));
    else if (isa<ReadOp, ExtractOp>(user))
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
  SmallVector<GlobalAccess> ends = findDestinations(buffer);
  return listNames(ends.empty() ? findSources(buffer) : ends, manifest);
}

} // namespace heddle::explain
