#include "verify/simulator/Barrier.h"

#include "support/Message.h"

#include <map>
#include <tuple>

namespace heddle::simulator {
namespace {

using runtime::concat;
using runtime::fail;
using runtime::formatList;

class ScopeBarrier {
public:
  explicit ScopeBarrier(std::span<Thread> threads)
      : threads(threads), steps(threads.size()) {}

  void arrive(Thread &thread, Order order) {
    if (++getSteps(thread) % 2 == 0)
      fail("arrives at the barrier twice, with no wait in between");
    thread.timeline.release(arrivals, order);
  }

  void wait(Thread &thread, Order order) {
    int64_t step = getSteps(thread);
    if (step % 2 == 0)
      fail("waits at a barrier that it has not arrived at");
    thread.waitUntil([&] { return step / 2 < phase || tryToComplete(); },
                     [&] {
                       return concat(
                           "thread ", formatList(threads[arrived].getId()),
                           " of block ", formatList(threads[arrived].block.id),
                           " to arrive at the barrier");
                     });
    ++getSteps(thread);
    thread.timeline.acquire(completed, order);
  }

private:
  int64_t &getSteps(const Thread &thread) {
    return steps[&thread - threads.data()];
  }

  bool tryToComplete() {
    for (; arrived < threads.size(); ++arrived)
      if (!threads[arrived].hasExited && steps[arrived] <= 2 * phase)
        return false;
    ++phase;
    completed = arrivals;
    arrived = 0;
    return true;
  }

  std::span<Thread> threads;
  /// How many arrivals and waits each thread has behind it.
  std::vector<int64_t> steps;
  int64_t phase = 0;
  /// The threads before this one are known to have arrived in this phase.
  size_t arrived = 0;
  /// What has been released so far, and by the end of the last phase.
  Clock arrivals, completed;
};

struct CountedBarrier {
  int64_t phase = 0;
  int arrived = 0;
  int expected = 0;
  /// What this phase releases. Its waiters may outlast the next.
  std::shared_ptr<Clock> arrivals = std::make_shared<Clock>();
};

struct Barriers : Unit {
  /// By scope, rank and id; and by rank and id.
  std::map<std::tuple<Scope, int, int>, ScopeBarrier> ofScopes;
  std::map<std::pair<int, int>, CountedBarrier> counted;
};

ScopeBarrier &getBarrier(Thread &thread, Scope scope, int id) {
  bool isBlock = scope == Scope::Block;
  return thread.cluster.getUnit<Barriers>()
      .ofScopes
      .try_emplace({scope, isBlock ? thread.block.rank : 0, id},
                   isBlock ? thread.block.threads : thread.cluster.threads)
      .first->second;
}

} // namespace

void arriveAtBarrier(Thread &thread, Scope scope, Order order) {
  getBarrier(thread, scope, 0).arrive(thread, order);
}

void waitAtBarrier(Thread &thread, Scope scope, Order order) {
  getBarrier(thread, scope, 0).wait(thread, order);
}

void synchronizeBlock(Thread &thread, int id) {
  ScopeBarrier &barrier = getBarrier(thread, Scope::Block, id);
  barrier.arrive(thread, Order::Ordered);
  barrier.wait(thread, Order::Ordered);
}

void arriveAtCountedBarrier(Thread &thread, int id, int count, bool waits) {
  CountedBarrier &barrier =
      thread.cluster.getUnit<Barriers>().counted[{thread.block.rank, id}];
  if (barrier.arrived > 0 && barrier.expected != count)
    fail("expects ", count, " threads at barrier ", id,
         ", but those that are there expect ", barrier.expected);
  barrier.expected = count;

  int64_t phase = barrier.phase;
  std::shared_ptr<Clock> arrivals = barrier.arrivals;
  thread.timeline.release(*arrivals);
  if (++barrier.arrived == count)
    barrier = {.phase = phase + 1};
  if (!waits)
    return;
  thread.waitUntil([&] { return barrier.phase > phase; },
                   [&] {
                     return concat(count, " threads at barrier ", id,
                                   ", of which ", barrier.arrived,
                                   " have come");
                   });
  thread.timeline.acquire(*arrivals);
}

Model modelFence(bool acquires, bool releases) {
  return [=](Thread &thread) {
    if (acquires)
      thread.timeline.fenceAcquire();
    if (releases)
      thread.timeline.fenceRelease();
  };
}

} // namespace heddle::simulator
