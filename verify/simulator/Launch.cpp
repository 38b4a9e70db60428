#include "verify/simulator/Launch.h"

#include "support/Message.h"
#include "support/Progress.h"
#include "verify/simulator/Cluster.h"
#include "verify/simulator/Memory.h"

#include <algorithm>
#include <deque>
#include <numeric>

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

void runClusters(const Launch &launch, std::span<const int64_t> positions) {
  std::vector<uint64_t> arguments = evaluateArguments(launch);
  std::vector<void *> pointers;
  for (uint64_t &argument : arguments)
    pointers.push_back(&argument);

  std::deque<Seat> seats;
  int64_t maxSeats = std::max<int64_t>(
      launch.multiprocessors / getVolume(launch.kernel.cluster), 1);
  for (size_t started = 0;;) {
    bool hasRun = false;
    for (Seat &seat : seats)
      hasRun |= seat.cluster->run();
    if (hasRun)
      continue;

    auto hasExited = [](const Seat &seat) { return seat.cluster->hasExited(); };
    if (started == positions.size() && std::ranges::all_of(seats, hasExited))
      return;
    auto free = std::ranges::find_if(seats, hasExited);
    if (started == positions.size() ||
        (free == seats.end() && std::ssize(seats) == maxSeats))
      reportDeadlock(seats);
    Seat &seat =
        free != seats.end() ? *free : seats.emplace_back(launch, pointers);
    seat.cluster.emplace(launch, positions[started++], seat.fibers);
    int64_t blocks = getVolume(launch.kernel.cluster);
    runtime::Progress::countBlocks(started * blocks, positions.size() * blocks);
  }
}

} // namespace

Dim3 Launch::getGrid() const {
  return {kernel.grid[0].evaluate(bindings), kernel.grid[1].evaluate(bindings),
          kernel.grid[2].evaluate(bindings)};
}

Dim3 Launch::getClusters() const {
  Dim3 grid = getGrid(), clusters;
  for (int axis = 0; axis < 3; ++axis) {
    if (grid[axis] < 0 || grid[axis] % kernel.cluster[axis] != 0)
      fail("the grid of '", kernel.name, "' must be whole clusters of ",
           formatList(kernel.cluster), " blocks, but is ", formatList(grid));
    clusters[axis] = grid[axis] / kernel.cluster[axis];
  }
  return clusters;
}

Dim3 Launch::getBlockId(int64_t position, int rank) const {
  Dim3 cluster = delinearize(position, getClusters());
  Dim3 id = delinearize(rank, kernel.cluster);
  for (int axis = 0; axis < 3; ++axis)
    id[axis] += cluster[axis] * kernel.cluster[axis];
  return id;
}

void Launch::run() const {
  std::vector<int64_t> all(getVolume(getClusters()));
  std::iota(all.begin(), all.end(), 0);
  run(all);
}

void Launch::run(std::span<const int64_t> positions) const {
  try {
    runClusters(*this, positions);
  } catch (const runtime::Error &error) {
    if (unwrittenRead)
      fail(*unwrittenRead, "\n  and then: ", error.what());
    throw;
  }
  if (unwrittenRead)
    fail(*unwrittenRead);
}

} // namespace heddle::simulator
