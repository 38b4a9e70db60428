// What lies where in shared memory, and what the accesses to it have cost.

#include "tools/explain/Pictures.h"
#include "tools/explain/Text.h"
#include "tools/explain/Traffic.h"

using namespace mlir;
using namespace heddle::tile;
using heddle::simulator::SharedAccess;
namespace json = llvm::json;

namespace heddle::explain {

/// The offsets of the first chunks of a slot's first runs.
static json::Array listChunks(const SharedLayout &layout) {
  constexpr int64_t kMostRuns = 16;
  json::Array runs;
  for (int64_t run = 0; run < std::min(layout.getRuns(), kMostRuns); ++run) {
    json::Array chunks;
    for (int64_t byte = 0; byte < std::min<int64_t>(layout.getPitch(), 256);
         byte += kChunkBytes) {
      Coord at;
      at[layout.minor] = byte / layout.elementBytes;
      at[1 - layout.minor] = run;
      int64_t offset = layout.getOffset(at);
      chunks.push_back(offset ^ (offset >> SharedLayout::kSwizzleShift &
                                 layout.getSwizzleMask()));
    }
    runs.push_back(std::move(chunks));
  }
  return runs;
}

static json::Value describe(AllocOp alloc, KernelOp kernel,
                            const runtime::Manifest &manifest) {
  SharedLayout layout = getSharedLayout(alloc);
  return json::Object{
      {"name", toText(getSharedName(alloc, manifest))},
      {"type",
       llvm::formatv("{0}", alloc.getType().getTile().getElementType()).str()},
      {"shape", json::Array(layout.shape)},
      {"minor", layout.minor},
      {"offset", int64_t(alloc.getOffset())},
      {"slots", int64_t(alloc.getSlots() *
                        (alloc.getPerTeam() ? kernel.getTeams() : 1))},
      {"slotBytes", layout.getSlotBytes()},
      {"swizzleBytes", layout.swizzleBytes},
      {"chunks", listChunks(layout)}};
}

static json::Value describe(const SharedAccess &access, int64_t buffer) {
  json::Array lanes;
  for (auto [lane, offset] : access.slowestPhase)
    lanes.push_back(json::Array{lane, offset});
  return json::Object{{"op", toText(access.opName)},
                      {"location", toText(access.location)},
                      {"buffer", buffer},
                      {"isWrite", access.isWrite},
                      {"bytes", access.bytes},
                      {"banks", access.banks},
                      {"begin", access.begin},
                      {"end", access.end},
                      {"requests", access.requests},
                      {"phases", access.phases},
                      {"cycles", access.cycles},
                      {"ways", access.ways},
                      {"slowestPhase", std::move(lanes)}};
}

static void merge(SharedAccess &sum, const SharedAccess &access) {
  sum.begin = std::min(sum.begin, access.begin);
  sum.end = std::max(sum.end, access.end);
  sum.requests += access.requests;
  sum.phases += access.phases;
  sum.cycles += access.cycles;
  if (access.ways > sum.ways) {
    sum.ways = access.ways;
    sum.slowestPhase = access.slowestPhase;
  }
}

json::Object describeSharedMemory(KernelOp kernel,
                                  const runtime::Manifest &manifest,
                                  ArrayRef<SharedAccess> counted) {
  json::Array buffers, accesses;
  SmallVector<int64_t> starts;
  int64_t ringsStart = std::numeric_limits<int64_t>::max();
  if (kernel) {
    for (AllocOp alloc : kernel.getOps<AllocOp>()) {
      buffers.push_back(describe(alloc, kernel, manifest));
      starts.push_back(alloc.getOffset());
    }
    for (RingOp ring : kernel.getOps<RingOp>())
      ringsStart = std::min<int64_t>(ringsStart, ring.getOffset());
  }

  // Unrolling has made many ops of each, which are summed again.
  using Key = std::tuple<int64_t, bool, std::string, std::string, int>;
  std::map<Key, SharedAccess> sums;
  for (const SharedAccess &access : counted) {
    if (access.begin >= ringsStart)
      continue;
    int64_t buffer =
        llvm::upper_bound(starts, access.begin) - starts.begin() - 1;
    auto [entry, isNew] = sums.try_emplace(
        {buffer, !access.isWrite, access.opName, access.location, access.bytes},
        access);
    if (!isNew)
      merge(entry->second, access);
  }
  for (const auto &[key, sum] : sums)
    accesses.push_back(describe(sum, std::get<0>(key)));
  return json::Object{{"buffers", std::move(buffers)},
                      {"accesses", std::move(accesses)}};
}

} // namespace heddle::explain
