#include "verify/simulator/Polling.h"

#include <algorithm>
#include <map>

namespace heddle::simulator {
namespace {

/// More than a loop that ends by itself has reason to read the same value.
constexpr int kIdlePolls = 4096;

struct Reading {
  bool isCurrent() const { return std::ranges::equal(place, value); }

  std::span<const std::byte> place;
  std::vector<std::byte> value;
};

/// What a thread has read since it last saw something new.
struct Spin {
  std::map<const Site *, Reading> readings;
  int polls = 0;
};

} // namespace

void poll(Thread &thread, std::span<const std::byte> bytes) {
  Spin &spin = thread.cluster.getUnit<PerThread<Spin>>().get(thread);
  Reading &last = spin.readings[thread.site];
  if (last.place.data() != bytes.data() || !last.isCurrent()) {
    last = {bytes, {bytes.begin(), bytes.end()}};
    spin.polls = 0;
  }
  if (++spin.polls < kIdlePolls)
    return;

  thread.waitUntil(
      [&] {
        return std::ranges::any_of(spin.readings, [](const auto &entry) {
          return !entry.second.isCurrent();
        });
      },
      [] { return "the memory that it polls to change"; });
  spin = {};
}

} // namespace heddle::simulator
