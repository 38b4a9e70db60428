#include "verify/simulator/Collective.h"

#include "support/Message.h"

#include <algorithm>

namespace heddle::simulator {

using runtime::concat;
using runtime::fail;

/// Threads meet if they wait with equal meetings.
struct Meeting {
  bool operator==(const Meeting &) const = default;

  const void *kind;
  LaneMask mask;
};

namespace {

constexpr LaneMask kAllLanes = ~LaneMask{0};

/// Shorter than `size` at the end of a block.
std::span<Thread> getGroup(const Thread &thread, size_t size) {
  std::span<Thread> rest =
      thread.block.threads.subspan(thread.index / size * size);
  return rest.first(std::min(size, rest.size()));
}

void meet(Thread &thread, std::span<Thread> group, const Meeting &meeting,
          CollectiveWork work) {
  auto isPresent = [&](const Thread &other) {
    return other.meeting && *other.meeting == meeting;
  };
  // From the end, since the last threads tend to come last.
  auto findMissing = [&]() -> const Thread * {
    for (size_t i = group.size(); i-- > 0;)
      if (!group[i].hasExited && (meeting.mask >> group[i].lane & 1) &&
          !isPresent(group[i]))
        return &group[i];
    return nullptr;
  };

  thread.meeting = &meeting;
  thread.waitUntil([&] { return !thread.meeting || !findMissing(); },
                   [&] {
                     return concat("thread ",
                                   runtime::formatList(findMissing()->getId()),
                                   " to come to the same instruction");
                   });
  if (!thread.meeting)
    return;
  work(group);
  for (Thread &other : group)
    if (isPresent(other))
      other.meeting = nullptr;
}

} // namespace

void converge(Thread &thread, int size, CollectiveWork work) {
  meet(thread, getGroup(thread, size), {thread.site, kAllLanes},
       [&](std::span<Thread> group) {
         int present = std::ranges::count(group, false, &Thread::hasExited);
         if (present != size)
           fail("needs ", size, " threads to execute it together, but has ",
                present);
         work(group);
       });
}

void convergeLanes(Thread &thread, LaneMask mask, CollectiveWork work,
                   const void *kind) {
  if (!(mask >> thread.lane & 1))
    fail("the mask 0x", std::hex, mask, " must include the thread's own lane");
  meet(thread, getGroup(thread, thread.cluster.launch.code.warpSize),
       {kind ? kind : thread.site, mask}, work);
}

bool isActive(std::span<const Thread> warp, LaneMask mask, int lane) {
  return lane < std::ssize(warp) && (mask >> lane & 1) && !warp[lane].hasExited;
}

void orderLanes(std::span<Thread> warp, LaneMask mask) {
  Clock all;
  for (Thread &thread : warp)
    if (isActive(warp, mask, thread.lane))
      thread.timeline.release(all);
  for (Thread &thread : warp)
    if (isActive(warp, mask, thread.lane))
      thread.timeline.acquire(all);
}

} // namespace heddle::simulator
