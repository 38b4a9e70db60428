#include "verify/simulator/nvidia/TensorMemory.h"

#include "support/Message.h"
#include "verify/simulator/Cluster.h"
#include "verify/simulator/Collective.h"
#include "verify/simulator/nvidia/MmaSync.h"
#include "verify/simulator/nvidia/Warp.h"

#include <bit>

namespace heddle::simulator::nvidia {
namespace {

using runtime::fail;

constexpr int kColumns = 512, kFewestColumns = 32, kLaneShift = 16;

struct TensorMemory {
  /// The allocation that holds all of these columns, or the end.
  auto find(int first, int count) {
    return std::ranges::find_if(allocations, [&](const auto &each) {
      return each.first <= first &&
             first + count <= each.first + each.second.columns;
    });
  }

  struct Allocation {
    int columns;
    Origin origin;
  };

  std::vector<uint32_t> words = std::vector(kTensorLanes * kColumns, ~0U);
  History history = {History::Kind::Undefined,
                     kTensorLanes * kColumns * sizeof(uint32_t)};
  /// By their first columns.
  std::map<int, Allocation> allocations;
  bool mayAllocate = true;
};

struct TensorMemories : Unit {
  void retire(const Block &block) override {
    if (const auto &left = byRank[block.rank].allocations; !left.empty())
      fail(left.begin()->second.origin.describe(),
           ": the block exits before it frees this tensor memory");
  }

  std::map<int, TensorMemory> byRank;
};

TensorMemory &getMemory(Thread &thread, int rank) {
  return thread.cluster.getUnit<TensorMemories>().byRank[rank];
}

/// A thread's loads, or its stores. Those since its last wait are over at
/// `end`.
struct Queue {
  explicit Queue(Cluster &cluster) : end{cluster.addActor(), 1} {}

  Moment end;
};
struct Loads : Queue {
  using Queue::Queue;
};
struct Stores : Queue {
  using Queue::Queue;
};

/// A warp's lanes share an actor, since they wait together.
Queue &getQueue(std::span<Thread> warp, Use use) {
  Cluster &cluster = warp[0].cluster;
  if (use == Use::Read)
    return cluster.getUnit<PerThread<Loads>>().get(warp[0]);
  return cluster.getUnit<PerThread<Stores>>().get(warp[0]);
}

} // namespace

std::span<uint32_t> accessTensorMemory(Thread &thread, int rank, Use use,
                                       uint32_t address, int columns,
                                       const Agent *agent) {
  TensorMemory &memory = getMemory(thread, rank);
  int lane = address >> kLaneShift, column = address % (1 << kLaneShift);
  auto describe = [&] {
    return runtime::concat(use == Use::Read ? "reads " : "writes ",
                           runtime::formatCount(columns, "column"), " from ",
                           column, " on, in lane ", lane, " of tensor memory");
  };
  if (lane >= kTensorLanes ||
      memory.find(column, columns) == memory.allocations.end())
    fail("out of bounds: ", describe(), ", which are not allocated");
  size_t first = lane * kColumns + column;
  const Launch &launch = thread.cluster.launch;
  if (agent && !launch.watcher) {
    Access access = {thread.site, agent->end,
                     static_cast<uint16_t>(thread.getPosition()), use,
                     Path::Plain};
    auto hazard =
        memory.history.add(access, agent->start, first * sizeof(uint32_t),
                           columns * sizeof(uint32_t));
    if (hazard && hazard->kind != Hazard::Kind::Unwritten) {
      const char *earlier = hazard->earlier.use == Use::Read ? "read" : "write";
      fail("race: ", describe(), ", but no barrier or wait lies between a ",
           earlier, " there and this\n  ",
           describeOrigin(launch, hazard->earlier), ": is that ", earlier);
    }
    if (hazard && !launch.unwrittenRead)
      launch.unwrittenRead =
          runtime::concat(thread.getOrigin().describe(), ": ", describe(),
                          ", which nobody has written");
  }
  return std::span(memory.words).subspan(first, columns);
}

/// From the top down, so that a kernel which takes the address for 0 fails.
void allocateTensorMemory(Thread &thread) {
  converge(thread, kWarpSize, [&](std::span<Thread> warp) {
    TensorMemory &memory = getMemory(thread, thread.block.rank);
    auto columns = thread.getOperand<int32_t>(1);
    int end = memory.allocations.empty() ? kColumns
                                         : memory.allocations.begin()->first;
    if (columns < kFewestColumns || columns > end ||
        !std::has_single_bit(unsigned(columns)))
      fail("allocates ", columns,
           " columns of tensor memory, but that must be a power of two from ",
           kFewestColumns, " to the ", end, " that are free");
    if (!memory.mayAllocate)
      fail("allocates tensor memory after the block has relinquished that");
    uint32_t address = end - columns;
    memory.allocations[address] = {columns, thread.getOrigin()};
    std::memcpy(access(warp[0], Use::Write, Space::Shared,
                       thread.getOperand<Address>(0), sizeof address,
                       sizeof address),
                &address, sizeof address);
  });
}

void freeTensorMemory(Thread &thread) {
  converge(thread, kWarpSize, [&](std::span<Thread>) {
    TensorMemory &memory = getMemory(thread, thread.block.rank);
    auto address = thread.getOperand<uint32_t>(0);
    auto allocation = memory.allocations.find(address);
    if (allocation == memory.allocations.end() ||
        allocation->second.columns != thread.getOperand<int32_t>(1))
      fail("frees other columns of tensor memory than were allocated");
    // Another block may get them at once.
    Agent agent = {thread.timeline.getClock(), thread.timeline.getNow()};
    for (int lane = 0; lane < kTensorLanes; ++lane)
      accessTensorMemory(thread, thread.block.rank, Use::Write,
                         address + (lane << kLaneShift),
                         allocation->second.columns, &agent);
    memory.allocations.erase(allocation);
  });
}

void relinquishTensorMemory(Thread &thread) {
  converge(thread, kWarpSize, [&](std::span<Thread>) {
    getMemory(thread, thread.block.rank).mayAllocate = false;
  });
}

Model modelTensorAccess(Use use, Shape shape, int registers) {
  // How many of a thread's registers are side by side.
  int run = shape == Shape::Fragments ? 2 : registers;
  return [=](Thread &thread) {
    converge(thread, kWarpSize, [&](std::span<Thread> warp) {
      auto address = thread.getOperand<uint32_t>(0);
      int first = address >> kLaneShift,
          quarter = thread.index / kWarpSize % 4 * kWarpSize;
      if (first < quarter ||
          first + (shape == Shape::Rows ? kWarpSize : kWarpSize / 2) >
              quarter + kWarpSize)
        fail(
            "out of bounds: this warp reaches the lanes of tensor memory from ",
            quarter, " to ", quarter + kWarpSize - 1, ", but starts at ",
            first);
      for (Thread &each : warp) {
        if (each.getOperand<uint32_t>(0) != address)
          fail("a warp must agree on its address in tensor memory");
        Agent agent = {each.timeline.getClock(), getQueue(warp, use).end};
        for (int slot = 0; slot < registers; slot += run) {
          Coordinate at = shape == Shape::Fragments
                              ? locateAccumulator(each.lane, slot)
                              : Coordinate{each.lane, 0};
          if (shape == Shape::HalfRows)
            at = {each.lane % 16,
                  each.lane / 16 *
                      each.getOperand<int32_t>(use == Use::Read ? 1 : 2)};
          std::span<uint32_t> words = accessTensorMemory(
              each, each.block.rank, use,
              address + (at.row << kLaneShift) + at.column, run, &agent);
          size_t offset = slot * sizeof(uint32_t);
          if (use == Use::Read)
            std::memcpy(each.getResultBytes() + offset, words.data(),
                        words.size_bytes());
          else
            std::memcpy(words.data(), each.getOperandBytes(1) + offset,
                        words.size_bytes());
        }
      }
    });
  };
}

Model modelTensorWait(Use use) {
  return [=](Thread &thread) {
    converge(thread, kWarpSize, [&](std::span<Thread> warp) {
      Moment &end = getQueue(warp, use).end;
      for (Thread &each : warp)
        each.timeline.observe(end);
      ++end.time;
    });
  };
}

} // namespace heddle::simulator::nvidia
