#include "simulator/Launch.h"

#include "runtime/Message.h"
#include "simulator/Cluster.h"
#include "simulator/Memory.h"

#include <algorithm>
#include <deque>

namespace heddle::simulator {
namespace {

using runtime::fail;
using runtime::formatList;

/// For the models, and for throwing an exception from one.
constexpr int64_t kModelStackBytes = 128 << 10;

std::vector<uint64_t> evaluateArguments(const Launch &launch) {
  std::vector<uint64_t> arguments;
  for (const runtime::Parameter &parameter : launch.kernel.parameters) {
    if (auto *pointer = std::get_if<runtime::PointerParameter>(&parameter))
      arguments.push_back(getBufferAddress(launch, pointer->buffer));
    else if (auto *scalar = std::get_if<runtime::ScalarParameter>(&parameter))
      arguments.push_back(scalar->value.evaluate(launch.bindings));
    else
      arguments.push_back(getParameterAddress(arguments.size()));
  }
  return arguments;
}

/// Room for a cluster on the device.
struct Seat {
  Seat(const Launch &launch, std::span<void *> arguments) {
    while (std::ssize(fibers) <
           getVolume(launch.kernel.cluster) * getVolume(launch.kernel.block))
      fibers.emplace_back(
          launch.code.stackBytes + kModelStackBytes,
          [&launch, arguments] { launch.code.function(arguments.data()); });
  }

  std::optional<Cluster> cluster;
  std::vector<Fiber> fibers;
};

/// Clusters that hang mostly hang alike, so it describes the first.
[[noreturn]] void reportDeadlock(const std::deque<Seat> &seats) {
  auto seat = std::ranges::find_if(
      seats, [](const Seat &other) { return !other.cluster->hasExited(); });
  fail("deadlock: every thread that is left waits",
       seat->cluster->describeWaits());
}

} // namespace

Dim3 Launch::getGrid() const {
  return {kernel.grid[0].evaluate(bindings), kernel.grid[1].evaluate(bindings),
          kernel.grid[2].evaluate(bindings)};
}

void Launch::run() const {
  Dim3 grid = getGrid(), clusters;
  for (int axis = 0; axis < 3; ++axis) {
    if (grid[axis] < 0 || grid[axis] % kernel.cluster[axis] != 0)
      fail("the grid of '", kernel.name, "' must be whole clusters of ",
           formatList(kernel.cluster), " blocks, but is ", formatList(grid));
    clusters[axis] = grid[axis] / kernel.cluster[axis];
  }

  std::vector<uint64_t> arguments = evaluateArguments(*this);
  std::vector<void *> pointers;
  for (uint64_t &argument : arguments)
    pointers.push_back(&argument);

  std::deque<Seat> seats;
  int64_t maxSeats =
      std::max<int64_t>(multiprocessors / getVolume(kernel.cluster), 1);
  for (int64_t started = 0;;) {
    bool hasRun = false;
    for (Seat &seat : seats)
      hasRun |= seat.cluster->run();
    if (hasRun)
      continue;

    auto hasExited = [](const Seat &seat) { return seat.cluster->hasExited(); };
    if (started == getVolume(clusters) && std::ranges::all_of(seats, hasExited))
      return;
    auto free = std::ranges::find_if(seats, hasExited);
    if (started == getVolume(clusters) ||
        (free == seats.end() && std::ssize(seats) == maxSeats))
      reportDeadlock(seats);
    Seat &seat =
        free != seats.end() ? *free : seats.emplace_back(*this, pointers);
    seat.cluster.emplace(*this, delinearize(started++, clusters), seat.fibers);
  }
}

} // namespace heddle::simulator
