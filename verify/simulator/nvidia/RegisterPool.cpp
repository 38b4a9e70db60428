#include "verify/simulator/nvidia/RegisterPool.h"

#include "support/Message.h"
#include "verify/simulator/Collective.h"
#include "verify/simulator/nvidia/Warp.h"

#include <map>

namespace heddle::simulator::nvidia {
namespace {

struct RegisterPool : Unit {
  /// By rank: registers given back, for each thread of one warpgroup.
  std::map<int, int> spare;
  /// By the warpgroup's first thread.
  std::map<const Thread *, int> limits;
};

} // namespace

Model modelSetRegisterLimit(int registers, int initial) {
  return [=](Thread &thread) {
    converge(thread, kWarpgroupSize, [&](std::span<Thread> warpgroup) {
      auto &pool = thread.cluster.getUnit<RegisterPool>();
      int &spare = pool.spare[thread.block.rank];
      int &limit =
          pool.limits.try_emplace(&warpgroup[0], initial).first->second;
      thread.waitUntil([&] { return registers - limit <= spare; },
                       [&] {
                         return runtime::concat(
                             registers - limit,
                             " more registers a thread, but other warpgroups "
                             "have given back ",
                             spare);
                       });
      spare -= registers - limit;
      limit = registers;
    });
  };
}

int getRegistersPerThread(int threads) {
  constexpr int kRegisterFile = 65536, kMostPerThread = 256, kGranule = 8;
  return std::min(kRegisterFile / threads / kGranule * kGranule,
                  kMostPerThread);
}

} // namespace heddle::simulator::nvidia
