#include "verify/simulator/nvidia/Wgmma.h"

#include "support/Message.h"
#include "verify/simulator/AsyncGroups.h"
#include "verify/simulator/Collective.h"
#include "verify/simulator/nvidia/Descriptor.h"
#include "verify/simulator/nvidia/MmaSync.h"
#include "verify/simulator/nvidia/Warp.h"

#include <map>

namespace heddle::simulator::nvidia {
namespace {

using runtime::fail;

constexpr int kM = 64;

/// Reads A, as operand 0, or B, as operand 1. `size` is M or N.
Matrix readOperand(Thread &thread, std::span<Thread> warpgroup, int index,
                   Wgmma::Operand operand, int size, const Agent &agent) {
  auto bits = thread.getOperand<uint64_t>(index);
  for (const Thread &other : warpgroup)
    if (other.getOperand<uint64_t>(index) != bits)
      fail("a warpgroup must agree on its descriptors, but thread ",
           runtime::formatList(other.getId()), " has another");
  Matrix matrix = index == 0 ? Matrix(size, getDepth(operand.format))
                             : Matrix(getDepth(operand.format), size);
  readShared(thread, thread.block.rank, bits,
             {operand.format, operand.isKMajor, index, 0, size}, agent, matrix);
  return matrix;
}

Coordinate locateInWarpgroup(int thread, int slot) {
  Coordinate at = locateAccumulator(thread % kWarpSize, slot);
  return {at.row + thread / kWarpSize * 16, at.column};
}

/// "Register Fragments", for an A of 16 bits: each warp has 16 rows, which lie
/// as an accumulator of 16 columns does.
Matrix readRegisters(std::span<Thread> warpgroup, Format format) {
  int width = getByteWidth(format), k = kKBytes / width;
  Matrix matrix(kM, k);
  for (int i = 0; i < kWarpgroupSize; ++i)
    for (int slot = 0; slot < kM * k / kWarpgroupSize; ++slot)
      matrix[locateInWarpgroup(i, slot)] =
          decode(format, warpgroup[i].getOperandBytes(0) + slot * width);
  return matrix;
}

/// A quiet NaN, and as an integer beyond any sum that does not wrap soon.
struct Ticket {
  static constexpr uint32_t kTag = 0x7fe8'0000 >> 19;
  static constexpr uint32_t kResults = 1 << 12;

  uint32_t slot : 7;
  uint32_t result : 12;
  uint32_t tag : 13 = kTag;
};

/// The registers that one wgmma writes.
struct Result {
  int slots;
  /// Thread after thread.
  std::vector<uint32_t> values;
  bool isComplete = false;
  bool isCollected = false;
};

class Warpgroup {
public:
  explicit Warpgroup(Cluster &cluster) : actor(cluster.addActor()) {}

  void fence() { isFenced = true; }
  void commit() { groups.commit(); }
  void issue(Thread &thread, std::span<Thread> threads, const Wgmma &wgmma);
  void wait(std::span<Thread> threads, int newest, int registers);

private:
  /// Null unless the register holds a ticket.
  Result *findResult(Ticket ticket);

  Actor actor;
  /// Of keys to `results`.
  AsyncGroups<uint32_t> groups;
  std::map<uint32_t, Result> results;
  uint32_t nextResult = 0;
  /// Whether a fence has come since threads last had accumulators in hand.
  bool isFenced = false;
};

Ticket getTicket(const Thread &thread, int operand, int slot) {
  Ticket ticket;
  std::memcpy(&ticket, thread.getOperandBytes(operand) + 4 * slot, 4);
  return ticket;
}

Result *Warpgroup::findResult(Ticket ticket) {
  if (ticket.tag != Ticket::kTag)
    return nullptr;
  auto result = results.find(ticket.result);
  return result != results.end() && ticket.slot < result->second.slots
             ? &result->second
             : nullptr;
}

void Warpgroup::issue(Thread &thread, std::span<Thread> threads,
                      const Wgmma &wgmma) {
  constexpr int kAccumulator = 2;
  std::erase_if(results, [](auto &entry) { return entry.second.isCollected; });
  int slots = kM * wgmma.n / kWarpgroupSize;

  Ticket first = getTicket(thread, kAccumulator, 0);
  const Result *previous = findResult(first);
  if (!isFenced && !previous)
    fail("needs a wgmma.fence between it and the threads' last use of the "
         "accumulator");

  Matrix sum(kM, wgmma.n);
  for (int i = 0; wgmma.accumulates && i < kWarpgroupSize; ++i)
    for (int slot = 0; slot < slots; ++slot) {
      Ticket ticket = getTicket(threads[i], kAccumulator, slot);
      const void *value = &ticket;
      if (const Result *result = findResult(ticket)) {
        if (!result->isComplete && (result != previous || ticket.slot != slot ||
                                    result->slots != slots))
          fail("takes registers that another wgmma still writes, in another "
               "order or shape; wait for that first");
        value = &result->values[i * result->slots + ticket.slot];
      }
      sum[locateInWarpgroup(i, slot)] =
          decode(wgmma.accumulator, static_cast<const std::byte *>(value));
    }

  // No warp need wait for the others before it reads.
  Clock start = threads[0].timeline.getClock();
  for (int i = kWarpSize; i < kWarpgroupSize; i += kWarpSize)
    start.intersect(threads[i].timeline.getClock());
  Agent agent = {start, {actor, groups.getOpenGroup()}, Path::Engine};
  uint32_t key = nextResult++ % Ticket::kResults;
  Matrix a = wgmma.hasAInRegisters
                 ? readRegisters(threads, wgmma.a.format)
                 : readOperand(thread, threads, 0, wgmma.a, kM, agent);
  Matrix b = readOperand(thread, threads, 1, wgmma.b, wgmma.n, agent);
  if (isOcpFp8(wgmma.a.format))
    sum.addProduct(a, b, {kKBytes, wgmma.a.format, wgmma.b.format},
                   wgmma.scale);
  else
    sum.addProduct(a, b, wgmma.scale);

  // The hardware works in place.
  if (previous && previous->slots == slots)
    results.erase(first.result);
  Result &result =
      results[key] = {slots, std::vector<uint32_t>(kWarpgroupSize * slots)};
  for (int i = 0; i < kWarpgroupSize; ++i)
    for (int slot = 0; slot < slots; ++slot) {
      encode(wgmma.accumulator,
             reinterpret_cast<std::byte *>(&result.values[i * slots + slot]),
             sum[locateInWarpgroup(i, slot)]);
      Ticket ticket = {static_cast<uint32_t>(slot), key};
      std::memcpy(threads[i].getResultBytes() + 4 * slot, &ticket, 4);
    }
  groups.issue(key);
}

void Warpgroup::wait(std::span<Thread> threads, int newest, int registers) {
  for (Thread &thread : threads)
    thread.timeline.observe({actor, groups.getLastAwaited(newest)});
  groups.wait(newest, [&](uint32_t key) {
    if (auto result = results.find(key); result != results.end())
      result->second.isComplete = true;
  });

  for (int i = 0; i < kWarpgroupSize; ++i)
    for (int slot = 0; slot < registers; ++slot) {
      Ticket ticket = getTicket(threads[i], 0, slot);
      const void *value = &ticket;
      if (Result *result = findResult(ticket); result && result->isComplete) {
        value = &result->values[i * result->slots + ticket.slot];
        result->isCollected = true;
        isFenced = false;
      }
      std::memcpy(threads[i].getResultBytes() + 4 * slot, value, 4);
    }
}

/// A warpgroup's state is kept with its first thread.
void onWarpgroup(
    Thread &thread,
    llvm::function_ref<void(Warpgroup &, std::span<Thread>)> work) {
  converge(thread, kWarpgroupSize, [&](std::span<Thread> threads) {
    work(thread.cluster.getUnit<PerThread<Warpgroup>>().get(threads[0]),
         threads);
  });
}

} // namespace

Model modelWgmma(const Wgmma &wgmma) {
  return [=](Thread &thread) {
    onWarpgroup(thread, [&](Warpgroup &warpgroup, std::span<Thread> threads) {
      warpgroup.issue(thread, threads, wgmma);
    });
  };
}

void fenceWgmma(Thread &thread) {
  onWarpgroup(thread, [](Warpgroup &warpgroup, auto) { warpgroup.fence(); });
}

void commitWgmma(Thread &thread) {
  onWarpgroup(thread, [](Warpgroup &warpgroup, auto) { warpgroup.commit(); });
}

Model modelWgmmaWait(int newest, int registers) {
  return [=](Thread &thread) {
    onWarpgroup(thread, [&](Warpgroup &warpgroup, std::span<Thread> threads) {
      warpgroup.wait(threads, newest, registers);
    });
  };
}

} // namespace heddle::simulator::nvidia
