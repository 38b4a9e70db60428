#include "verify/simulator/Clock.h"

#include <algorithm>

namespace heddle::simulator {

static void keepLatest(std::vector<Time> &times,
                       const std::vector<Time> &others) {
  times.resize(std::max(times.size(), others.size()));
  std::transform(others.begin(), others.end(), times.begin(), times.begin(),
                 [](Time a, Time b) { return std::max(a, b); });
}

static void keepEarliest(std::vector<Time> &times,
                         const std::vector<Time> &others) {
  times.resize(std::min(times.size(), others.size()));
  std::transform(times.begin(), times.end(), others.begin(), times.begin(),
                 [](Time a, Time b) { return std::min(a, b); });
}

Clock::Part &Clock::getPart(uint32_t cluster) {
  auto part = std::ranges::find(parts, cluster, &Part::cluster);
  return part != parts.end() ? *part : parts.emplace_back(Part{cluster});
}

void Clock::advanceTo(Moment moment) {
  std::vector<Time> &past = getPart(moment.actor.cluster).past;
  past.resize(std::max<size_t>(past.size(), moment.actor.index + 1));
  past[moment.actor.index] = std::max(past[moment.actor.index], moment.time);
}

void Clock::join(const Clock &other) {
  for (const Part &theirs : other.parts) {
    Part &part = getPart(theirs.cluster);
    keepLatest(part.past, theirs.past);
    keepLatest(part.fenced, theirs.fenced);
  }
}

void Clock::intersect(const Clock &other) {
  for (Part &part : parts) {
    auto theirs = std::ranges::find(other.parts, part.cluster, &Part::cluster);
    if (theirs == other.parts.end()) {
      part = {part.cluster};
      continue;
    }
    keepEarliest(part.past, theirs->past);
    keepEarliest(part.fenced, theirs->fenced);
  }
}

void Clock::fenceProxy() {
  for (Part &part : parts)
    part.fenced = part.past;
}

void Timeline::tick() {
  ++now.time;
  clock.advanceTo(now);
}

void Timeline::release(Clock &channel, Order order) {
  channel.join(order == Order::Ordered ? clock : fenced);
  tick();
}

void Timeline::acquire(const Clock &channel, Order order) {
  (order == Order::Ordered ? clock : pending).join(channel);
}

void Timeline::fenceRelease() {
  fenced = clock;
  tick();
}

void Timeline::fenceAcquire() { clock.join(pending); }

void Timeline::fenceProxy() {
  clock.fenceProxy();
  tick();
}

} // namespace heddle::simulator
