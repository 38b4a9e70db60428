#include "verify/simulator/amd/DirectLoads.h"

#include "support/Message.h"
#include "verify/simulator/AsyncGroups.h"
#include "verify/simulator/Cluster.h"
#include "verify/simulator/Collective.h"
#include "verify/simulator/PendingWrite.h"

#include "llvm/ADT/UniqueVector.h"

namespace heddle::simulator::amd {
namespace {

using runtime::fail;

constexpr int kWaveSize = 64;

struct Buffers : Unit {
  /// Each one's start and size, by its handle.
  llvm::UniqueVector<std::pair<Address, uint64_t>> all;
};

/// A group for each instruction. It is kept with the wave's first lane.
struct Queue : AsyncGroups<PendingWrite> {
  explicit Queue(Cluster &cluster) : actor(cluster.addActor()) {}

  Actor actor;
};

struct Queues : PerThread<Queue> {
  using PerThread::find;
};

/// Nothing if the offset is past the end of the buffer that is the first
/// operand.
std::optional<Address> locateInBuffer(const Thread &lane, uint64_t offset,
                                      int size) {
  auto [start, bytes] =
      lane.cluster.getUnit<Buffers>().all[lane.getOperand<Address>(0)];
  if (offset < bytes && offset + size > bytes)
    fail("the simulator has no model of a load that is partly past its "
         "buffer's end");
  return offset < bytes ? std::optional(start + offset) : std::nullopt;
}

/// `getSource` gives nothing for zeros.
void load(Thread &thread, int immediate,
          llvm::function_ref<std::optional<Address>(const Thread &, int size)>
              getSource) {
  converge(thread, kWaveSize, [&](std::span<Thread> wave) {
    auto place = thread.getOperand<Address>(1);
    auto size = thread.getOperand<int32_t>(2);
    if (size != 4 && size != kChunkBytes)
      fail("the simulator has a model only of direct loads of 4 and 16 bytes");
    Queue &queue = thread.cluster.getUnit<Queues>().get(wave[0]);
    for (Thread &lane : wave) {
      if (lane.getOperand<Address>(1) != place)
        fail("a wave must agree on where it loads to, but thread ",
             runtime::formatList(lane.getId()), " has another place");
      Agent agent = {lane.timeline.getClock(),
                     {queue.actor, queue.getOpenGroup()}};
      std::byte *to =
          access(lane, Use::Write, Space::Shared,
                 place + immediate + lane.lane * size, size, size, agent);
      std::optional<Address> from = getSource(lane, size);
      queue.issue(
          {to, size,
           from ? access(lane, Use::Read, Space::Global, *from, size, 4, agent)
                : nullptr,
           from ? size : 0});
    }
    queue.commit();
  });
}

} // namespace

void makeBuffer(Thread &thread) {
  if (thread.getOperand<uint16_t>(1) != 0)
    fail("the simulator has no model of a buffer with a stride");
  auto &all = thread.cluster.getUnit<Buffers>().all;
  thread.setResult<Address>(all.insert(
      {thread.getOperand<Address>(0), thread.getOperand<uint64_t>(2)}));
}

Model modelBufferLoad(int size) {
  return [=](Thread &thread) {
    uint64_t offset = uint64_t{thread.getOperand<uint32_t>(1)} +
                      thread.getOperand<uint32_t>(2);
    if (std::optional<Address> from = locateInBuffer(thread, offset, size))
      std::memcpy(thread.getResultBytes(),
                  access(thread, Use::Read, Space::Global, *from, size, 1),
                  size);
    else
      std::memset(thread.getResultBytes(), 0, size);
  };
}

Model modelBufferLoadToLds(int immediate) {
  return [=](Thread &thread) {
    load(thread, immediate, [&](const Thread &lane, int size) {
      return locateInBuffer(
          lane, uint64_t{lane.getOperand<uint32_t>(3)} + immediate, size);
    });
  };
}

void loadGlobalToLds(Thread &thread) {
  load(thread, 0,
       [](const Thread &lane, int) { return lane.getOperand<Address>(0); });
}

Model modelLoadWait(int newest) {
  return [=](Thread &thread) {
    Queue *queue = thread.cluster.getUnit<Queues>().find(
        thread.block.threads[thread.index - thread.lane]);
    if (!queue)
      return;
    thread.timeline.observe({queue->actor, queue->getLastAwaited(newest)});
    queue->wait(newest, std::mem_fn(&PendingWrite::complete));
  };
}

/// Lane `l` gets, as its element `j`, the element `l % 4` at the address of
/// lane `4 * j + l % 16 / 4` of its 16.
void readTransposed(Thread &thread) {
  using Row = std::array<uint16_t, 4>;
  converge(thread, kWaveSize, [](std::span<Thread> wave) {
    std::array<Row, kWaveSize> rows;
    for (Thread &lane : wave)
      std::memcpy(&rows[lane.lane],
                  access(lane, Use::Read, Space::Shared,
                         lane.getOperand<Address>(0), sizeof(Row), sizeof(Row)),
                  sizeof(Row));
    for (Thread &lane : wave) {
      Row column;
      for (int j = 0; j < 4; ++j)
        column[j] = rows[lane.lane / 16 * 16 + 4 * j + lane.lane % 16 / 4]
                        [lane.lane % 4];
      lane.setResult(column);
    }
  });
}

} // namespace heddle::simulator::amd
