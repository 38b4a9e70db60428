#include "verify/simulator/nvidia/NamedBarrier.h"

#include "support/Message.h"
#include "verify/simulator/Barrier.h"
#include "verify/simulator/nvidia/Warp.h"

namespace heddle::simulator::nvidia {

using runtime::fail;

constexpr uint32_t kBarrierCount = 16;

Model modelNamedBarrier(bool hasCount, bool waits) {
  return [=](Thread &thread) {
    auto id = thread.getOperand<uint32_t>(0);
    if (id >= kBarrierCount)
      fail("a barrier's id must be below ", kBarrierCount, ", but is ", id);
    if (!hasCount)
      return synchronizeBlock(thread, id);

    auto count = thread.getOperand<int32_t>(1);
    if (count <= 0 || count % kWarpSize != 0)
      fail("a barrier's thread count must be a positive multiple of ",
           kWarpSize, ", but is ", count);
    arriveAtCountedBarrier(thread, id, count, waits);
  };
}

} // namespace heddle::simulator::nvidia
