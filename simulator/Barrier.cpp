#include "simulator/Barrier.h"

#include "runtime/Message.h"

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

  void arrive(Thread &thread) {
    if (++getSteps(thread) % 2 == 0)
      fail("arrives at the barrier twice, with no wait in between");
  }

  void wait(Thread &thread) {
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
    arrived = 0;
    return true;
  }

  std::span<Thread> threads;
  /// How many arrivals and waits each thread has behind it.
  std::vector<int64_t> steps;
  int64_t phase = 0;
  /// The threads before this one are known to have arrived in this phase.
  size_t arrived = 0;
};

struct CountedBarrier {
  int64_t phase = 0;
  int arrived = 0;
  int expected = 0;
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

void arriveAtBarrier(Thread &thread, Scope scope, int id) {
  getBarrier(thread, scope, id).arrive(thread);
}

void waitAtBarrier(Thread &thread, Scope scope, int id) {
  getBarrier(thread, scope, id).wait(thread);
}

void synchronizeBlock(Thread &thread, int id) {
  ScopeBarrier &barrier = getBarrier(thread, Scope::Block, id);
  barrier.arrive(thread);
  barrier.wait(thread);
}

void arriveAtCountedBarrier(Thread &thread, int id, int count, bool waits) {
  CountedBarrier &barrier =
      thread.cluster.getUnit<Barriers>().counted[{thread.block.rank, id}];
  if (barrier.arrived > 0 && barrier.expected != count)
    fail("expects ", count, " threads at barrier ", id,
         ", but those that are there expect ", barrier.expected);
  barrier.expected = count;

  int64_t phase = barrier.phase;
  if (++barrier.arrived == count)
    barrier = {.phase = phase + 1};
  if (waits)
    thread.waitUntil([&] { return barrier.phase > phase; },
                     [&] {
                       return concat(count, " threads at barrier ", id,
                                     ", of which ", barrier.arrived,
                                     " have come");
                     });
}

} // namespace heddle::simulator
