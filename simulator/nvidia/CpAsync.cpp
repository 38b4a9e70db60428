#include "simulator/nvidia/CpAsync.h"

#include "runtime/Message.h"
#include "simulator/Memory.h"
#include "simulator/nvidia/AsyncGroups.h"

#include <unordered_map>

namespace heddle::simulator::nvidia {
namespace {

struct Copy {
  std::byte *destination;
  int size;
  std::array<std::byte, 16> bytes = {};
};

struct Queue : AsyncGroups<Copy> {
  explicit Queue(Cluster &cluster) : actor(cluster.addActor()) {}

  Actor actor;
};

struct Copies : Unit {
  std::unordered_map<const Thread *, Queue> ofThreads;
};

Queue &getCopies(Thread &thread) {
  return thread.cluster.getUnit<Copies>()
      .ofThreads.try_emplace(&thread, thread.cluster)
      .first->second;
}

} // namespace

Model modelAsyncCopy(int size) {
  return [=](Thread &thread) {
    auto sourceSize = thread.getOperand<int32_t>(2);
    if (sourceSize < 0 || sourceSize > size)
      runtime::fail("the source size must be from 0 to ", size, ", but is ",
                    sourceSize);
    Queue &queue = getCopies(thread);
    Agent agent = {thread.timeline.getClock(),
                   {queue.actor, queue.getOpenGroup()}};
    Copy copy = {access(thread, Use::Write, Space::Shared,
                        thread.getOperand<Address>(0), size, size, agent),
                 size};
    if (sourceSize > 0)
      std::memcpy(copy.bytes.data(),
                  access(thread, Use::Read, Space::Global,
                         thread.getOperand<Address>(1), sourceSize, size,
                         agent),
                  sourceSize);
    std::fill_n(copy.destination, size, kPoison);
    queue.issue(copy);
  };
}

void commitAsyncCopies(Thread &thread) { getCopies(thread).commit(); }

Model modelAsyncCopyWait(int newest) {
  return [=](Thread &thread) {
    Queue &queue = getCopies(thread);
    thread.timeline.observe({queue.actor, queue.getLastAwaited(newest)});
    queue.wait(newest, [](const Copy &copy) {
      std::memcpy(copy.destination, copy.bytes.data(), copy.size);
    });
  };
}

} // namespace heddle::simulator::nvidia
