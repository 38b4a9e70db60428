#include "verify/simulator/nvidia/CpAsync.h"

#include "support/Message.h"
#include "verify/simulator/AsyncGroups.h"
#include "verify/simulator/PendingWrite.h"

namespace heddle::simulator::nvidia {
namespace {

struct Queue : AsyncGroups<PendingWrite> {
  explicit Queue(Cluster &cluster) : actor(cluster.addActor()) {}

  Actor actor;
};

Queue &getCopies(Thread &thread) {
  return thread.cluster.getUnit<PerThread<Queue>>().get(thread);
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
    std::byte *destination =
        access(thread, Use::Write, Space::Shared, thread.getOperand<Address>(0),
               size, size, agent);
    const std::byte *source = nullptr;
    if (sourceSize > 0)
      source = access(thread, Use::Read, Space::Global,
                      thread.getOperand<Address>(1), sourceSize, size, agent);
    queue.issue({destination, size, source, sourceSize});
  };
}

void commitAsyncCopies(Thread &thread) { getCopies(thread).commit(); }

Model modelAsyncCopyWait(int newest) {
  return [=](Thread &thread) {
    Queue &queue = getCopies(thread);
    thread.timeline.observe({queue.actor, queue.getLastAwaited(newest)});
    queue.wait(newest, std::mem_fn(&PendingWrite::complete));
  };
}

} // namespace heddle::simulator::nvidia
