// Happens-before, as vector clocks.
//
// An *actor* is whatever does one thing after another: a thread, whose time
// moves on each time that it lets others know how far it is; a queue of
// asynchronous work, whose time counts groups; an mbarrier, whose time counts
// phases. A clock holds, for each actor, the latest time that is certainly
// past.
//
//     thread 0: store     at the moment (0, 1)     its clock: {0: 1}
//               barrier                                       {0: 2, 1: 1}
//     thread 1: barrier                                       {0: 1, 1: 2}
//               load      its clock covers (0, 1), so the store came first
//
// Without the barrier, thread 1's clock would not cover the store, even if the
// simulator had run the store first.

#ifndef HEDDLE_VERIFY_SIMULATOR_CLOCK_H
#define HEDDLE_VERIFY_SIMULATOR_CLOCK_H

#include <cstdint>
#include <vector>

namespace heddle::simulator {

/// Starts at 1.
using Time = uint32_t;

struct Actor {
  bool operator==(const Actor &) const = default;

  /// The cluster's position in the launch, and the actor's in the cluster.
  uint32_t cluster = 0;
  uint32_t index = 0;
};

struct Moment {
  bool operator==(const Moment &) const = default;

  Actor actor;
  Time time = 0;
};

class Clock {
public:
  bool covers(Moment moment) const { return has(&Part::past, moment); }
  /// Whether a proxy fence lies between the moment and now.
  bool isFenced(Moment moment) const { return has(&Part::fenced, moment); }

  void advanceTo(Moment moment);
  /// Keeps what either clock covers.
  void join(const Clock &other);
  /// Keeps what both do.
  void intersect(const Clock &other);
  /// Marks all that it covers as fenced.
  void fenceProxy();

private:
  /// The actors of one cluster. Those past the end are at time 0.
  struct Part {
    uint32_t cluster;
    std::vector<Time> past = {}, fenced = {};
  };

  bool has(std::vector<Time> Part::*which, Moment moment) const {
    for (const Part &part : parts)
      if (part.cluster == moment.actor.cluster)
        return moment.actor.index < (part.*which).size() &&
               (part.*which)[moment.actor.index] >= moment.time;
    return false;
  }
  Part &getPart(uint32_t cluster);

  /// Just one, unless clusters synchronize through global memory.
  std::vector<Part> parts;
};

/// Whether a synchronizing instruction orders memory by itself, or needs a
/// fence: one before it to release, and one after it to acquire.
enum class Order { Relaxed, Ordered };

/// A thread's place in the order.
class Timeline {
public:
  explicit Timeline(Actor actor) : now{actor, 0} { tick(); }

  Moment getNow() const { return now; }
  const Clock &getClock() const { return clock; }

  /// Whoever acquires `channel` later comes after this thread's past.
  void release(Clock &channel, Order order = Order::Ordered);
  void acquire(const Clock &channel, Order order = Order::Ordered);
  /// The thread has seen asynchronous work complete.
  void observe(Moment moment) { clock.advanceTo(moment); }

  void fenceRelease();
  void fenceAcquire();
  void fenceProxy();

private:
  void tick();

  Moment now;
  Clock clock;
  /// The clock at the last release fence, and what the next acquire fence adds.
  Clock fenced, pending;
};

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_CLOCK_H
