// Buffers come first, since their slots are aligned, and then what rings need.

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/Passes.h"

using namespace mlir;

namespace heddle::tile {

/// Two barriers for each slot of tensor memory. One more such room takes that
/// memory's address.
static constexpr int64_t kSumsSlotBytes = 16;

/// Teams share rings, and have their own copies of any other buffer.
static int64_t countCopies(AllocOp alloc) {
  return getRing(alloc) ? 1 : alloc->getParentOfType<KernelOp>().getTeams();
}

static int64_t getBytes(AllocOp alloc) {
  return getSharedLayout(alloc).getSlotBytes() * alloc.getSlots() *
         countCopies(alloc);
}

static int64_t getBytes(RingOp ring) {
  return cast<CopyEngine>(ring.getEngine()).getRingBytes(ring.getSlots());
}

int64_t countSharedBytes(KernelOp kernel) {
  int64_t bytes = 0;
  for (AllocOp alloc : kernel.getOps<AllocOp>())
    bytes += getBytes(alloc);
  for (RingOp ring : kernel.getOps<RingOp>())
    bytes += getBytes(ring);
  return bytes;
}

LogicalResult layOutShared(KernelOp kernel, const Target &target) {
  int64_t offset = 0, most = 0;
  Location largest = kernel.getLoc();
  for (AllocOp alloc : kernel.getOps<AllocOp>()) {
    alloc.setOffset(offset);
    alloc.setPerTeam(countCopies(alloc) > 1);
    offset += getBytes(alloc);
    most = std::max(most, getBytes(alloc));
    if (getBytes(alloc) == most)
      largest = alloc.getLoc();
  }
  for (RingOp ring : kernel.getOps<RingOp>()) {
    ring.setOffset(offset);
    offset += getBytes(ring);
  }
  for (SumsOp ring : kernel.getOps<SumsOp>()) {
    ring.setOffset(offset);
    offset += kSumsSlotBytes * int64_t(ring.getSlots() + 1);
  }
  kernel.setSharedBytes(offset);
  return report(largest, checkStages(1, offset, 0, target));
}

} // namespace heddle::tile
