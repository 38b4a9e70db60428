#include "verify/simulator/nvidia/Tma.h"

#include "support/Message.h"
#include "verify/simulator/AsyncGroups.h"
#include "verify/simulator/PendingWrite.h"
#include "verify/simulator/nvidia/FloatOps.h"
#include "verify/simulator/nvidia/MBarrier.h"
#include "verify/simulator/nvidia/TensorMap.h"

#include <algorithm>
#include <bit>

namespace heddle::simulator::nvidia {
namespace {

using runtime::fail;

std::vector<int64_t> getCoordinates(const Thread &thread, int first, int rank) {
  std::vector<int64_t> coordinates(rank);
  for (int i = 0; i < rank; ++i)
    coordinates[i] = thread.getOperand<int32_t>(first + i);
  return coordinates;
}

void load(Thread &thread, std::span<const int64_t> coordinates,
          Address destination, Address barrier) {
  TensorMap map(thread.cluster.launch, thread.getOperand<Address>(0));
  Agent agent = getTransferAgent(thread, barrier);
  std::vector<PendingWrite> writes;
  for (auto [shared, global, inside] : map.cutBox(coordinates, destination)) {
    std::byte *to = access(thread, Use::Write, Space::ClusterShared, shared,
                           kChunkBytes, kChunkBytes, agent);
    std::array<float, kChunkBytes / sizeof(float)> chunk = {};
    if (inside > 0)
      std::memcpy(
          chunk.data(),
          access(thread, Use::Read, Space::Global, global, inside, 1, agent),
          inside);
    if (map.roundsToTf32())
      for (float &x : chunk)
        x = std::bit_cast<float>(roundToTf32(x, Rounding::TiesToEven));
    writes.emplace_back(to, kChunkBytes, std::as_bytes(std::span(chunk)).data(),
                        kChunkBytes);
  }
  // Zeros count as bytes too.
  int64_t bytes = writes.size() * kChunkBytes;
  postTransfer(thread, barrier, bytes, [writes = std::move(writes)] {
    std::ranges::for_each(writes, &PendingWrite::complete);
  });
}

struct Store {
  void complete() const {
    std::ranges::for_each(writes, &PendingWrite::complete);
  }

  Origin origin;
  std::vector<PendingWrite> writes = {};
  bool isReading = true;
};

/// A store is done reading before it is done writing.
struct Queue : AsyncGroups<Store> {
  explicit Queue(Cluster &cluster)
      : reads(cluster.addActor()), writes(cluster.addActor()) {}

  Actor reads, writes;
};

struct Stores : PerThread<Queue> {
  void retire(const Block &block) override {
    for (const Thread &thread : block.threads) {
      Queue *queue = find(thread);
      if (!queue)
        continue;
      queue->commit();
      queue->wait(0, [](Store &store) {
        if (store.isReading)
          fail(store.origin.describe(),
               ": the block exits while this store may still read its shared "
               "memory; commit the store and wait for its group first");
        store.complete();
      });
    }
  }
};

Queue &getStores(Thread &thread) {
  return thread.cluster.getUnit<Stores>().get(thread);
}

} // namespace

Model modelTensorLoad(int rank, bool multicasts, bool pair) {
  return [=](Thread &thread) {
    auto destination = thread.getOperand<Address>(1);
    auto barrier = thread.getOperand<Address>(2);
    std::vector<int64_t> coordinates = getCoordinates(thread, 3, rank);
    if (!multicasts) {
      if (findBlock(thread, destination).rank >> pair !=
          findBlock(thread, barrier).rank >> pair)
        fail("the destination and the mbarrier must be in the same ",
             pair ? "pair" : "block");
      return load(thread, coordinates, destination, barrier);
    }

    unsigned mask = thread.getOperand<uint16_t>(3 + rank);
    int blocks = thread.cluster.blocks.size();
    if (mask >> blocks)
      fail("the multicast mask ", mask, " names a rank beyond the cluster's ",
           runtime::formatCount(blocks, "block"));
    for (int target = 0; target < blocks; ++target)
      if (mask >> target & 1)
        load(thread, coordinates, mapToBlock(destination, target),
             mapToBlock(barrier, target));
  };
}

Model modelTensorStore(int rank) {
  return [=](Thread &thread) {
    TensorMap map(thread.cluster.launch, thread.getOperand<Address>(0));
    std::vector<int64_t> coordinates = getCoordinates(thread, 2, rank);
    if (std::ranges::min(coordinates) < 0)
      fail("a store's coordinates must not be negative, but are ",
           runtime::formatList(coordinates));

    Queue &queue = getStores(thread);
    const Clock &now = thread.timeline.getClock();
    Agent reader = {now, {queue.reads, queue.getOpenGroup()}, Path::Engine};
    Agent writer = {now, {queue.writes, queue.getOpenGroup()}, Path::Engine};
    Store store = {thread.getOrigin()};
    for (auto [shared, global, inside] :
         map.cutBox(coordinates, thread.getOperand<Address>(1))) {
      if (inside == 0) {
        locate(thread, Use::Read, Space::Shared, shared, kChunkBytes,
               kChunkBytes);
        continue;
      }
      // The rest of a row's last chunk is written too, as measured on an H100.
      if (inside < kChunkBytes &&
          map.getBuffer().role != runtime::Buffer::Role::Scratch)
        fail("out of bounds: a store writes whole pieces of ", kChunkBytes,
             " bytes, and so ",
             runtime::formatCount(kChunkBytes - inside, "byte"),
             " past the end of a row of '", map.getBuffer().name, "'");
      // Buffers in the workspace start at multiples of a chunk.
      int size = std::max<int64_t>(
          inside, std::min<int64_t>(kChunkBytes, map.getBufferEnd() - global));
      const std::byte *source = access(thread, Use::Read, Space::Shared, shared,
                                       size, kChunkBytes, reader);
      store.writes.emplace_back(
          access(thread, Use::Write, Space::Global, global, size, 1, writer),
          size, source, size);
    }
    queue.issue(std::move(store));
  };
}

void commitBulkGroup(Thread &thread) { getStores(thread).commit(); }

Model modelBulkWait(int newest, bool onlyForReads) {
  return [=](Thread &thread) {
    Queue &queue = getStores(thread);
    thread.timeline.observe({queue.reads, queue.getLastAwaited(newest)});
    if (onlyForReads)
      return queue.visitAwaited(newest,
                                [](Store &store) { store.isReading = false; });
    thread.timeline.observe({queue.writes, queue.getLastAwaited(newest)});
    queue.wait(newest, std::mem_fn(&Store::complete));
  };
}

} // namespace heddle::simulator::nvidia
