#include "verify/simulator/nvidia/MBarrier.h"

#include "support/Message.h"

#include <algorithm>
#include <list>
#include <map>

namespace heddle::simulator::nvidia {
namespace {

using runtime::concat;
using runtime::fail;

/// Of arrivals, and of bytes.
constexpr int64_t kMaxCount = (1 << 20) - 1;
/// Stands in the barrier's 8 bytes, so that a store over them shows.
constexpr uint64_t kSignature = 0x7265'6972'7261'626d;

struct MBarrier {
  void count(int64_t arrivals, int64_t bytes) {
    if (arrivals < 0 || arrivals > pendingArrivals)
      fail("arrives ", arrivals,
           " times at an mbarrier whose phase lacks only ", pendingArrivals,
           " of its ", expectedArrivals, " arrivals");
    pendingArrivals -= arrivals;
    pendingBytes += bytes;
    if (pendingArrivals == 0 && pendingBytes == 0) {
      ++phase;
      arrived.advanceTo(getEndOf(phase - 1));
      completed = arrived;
      pendingArrivals = expectedArrivals;
    }
  }

  Moment getEndOf(int64_t which) const {
    return {actor, static_cast<Time>(which + 1)};
  }

  Actor actor;
  int64_t expectedArrivals = 0;
  int64_t pendingArrivals = 0;
  /// Negative if bytes come before they are expected.
  int64_t pendingBytes = 0;
  int64_t phase = 0;
  int waiters = 0;
  /// What has been released so far, and by the end of the last phase.
  Clock arrived = {}, completed = {};
};

struct Transfer {
  Origin origin;
  const Block *destination;
  MBarrier *barrier;
  int64_t phase;
  int64_t bytes;
  std::function<void()> complete;
};

struct MBarriers : Unit {
  bool advance() override {
    auto transfer = std::ranges::find_if(transfers, [](const Transfer &other) {
      return other.barrier->waiters > 0;
    });
    if (transfer == transfers.end())
      return false;
    if (transfer->phase != transfer->barrier->phase)
      fail(transfer->origin.describe(),
           ": race: this copy was issued in phase ", transfer->phase,
           " of its mbarrier, which did not wait for it; its "
           "bytes may count for that phase or for a later one");
    transfer->complete();
    transfer->barrier->count(0, -transfer->bytes);
    transfers.erase(transfer);
    return true;
  }

  void retire(const Block &block) override {
    for (const Transfer &transfer : transfers)
      if (transfer.destination == &block)
        fail(transfer.origin.describe(), ": block ",
             runtime::formatList(block.id),
             " exits while this copy may still write its shared memory; wait "
             "for the copy's mbarrier first");
  }

  /// By their place on the host.
  std::map<const std::byte *, MBarrier> barriers;
  /// Oldest first.
  std::list<Transfer> transfers;
};

/// A generic address must be a shared one too.
Space narrow(Space space) {
  return space == Space::Shared ? space : Space::ClusterShared;
}

/// Every use counts as a read, and so races with the initialization alone.
std::byte *accessBarrier(Thread &thread, Use use, Space space,
                         Address address) {
  return access(thread, use, narrow(space), address, sizeof kSignature,
                sizeof kSignature);
}

MBarrier &findBarrier(Thread &thread, Space space, Address address) {
  std::byte *bytes = locate(thread, Use::Write, narrow(space), address,
                            sizeof kSignature, sizeof kSignature);
  if (std::memcmp(bytes, &kSignature, sizeof kSignature) != 0)
    fail("uses an mbarrier that is not initialized, or was overwritten");
  return thread.cluster.getUnit<MBarriers>().barriers[bytes];
}

MBarrier &getBarrier(Thread &thread, Space space, Address address) {
  MBarrier &barrier = findBarrier(thread, space, address);
  accessBarrier(thread, Use::Read, space, address);
  return barrier;
}

} // namespace

Model modelMBarrierInit(Space space) {
  return [=](Thread &thread) {
    int64_t count = thread.getOperand<int32_t>(1);
    if (count < 1 || count > kMaxCount)
      fail("an mbarrier's count must be from 1 to ", kMaxCount, ", but is ",
           count);
    std::byte *bytes =
        accessBarrier(thread, Use::Write, space, thread.getOperand<Address>(0));
    std::memcpy(bytes, &kSignature, sizeof kSignature);
    thread.cluster.getUnit<MBarriers>().barriers[bytes] = {
        thread.cluster.addActor(), count, count};
  };
}

Model modelMBarrierInvalidate(Space space) {
  return [=](Thread &thread) {
    std::fill_n(
        accessBarrier(thread, Use::Write, space, thread.getOperand<Address>(0)),
        sizeof kSignature, kPoison);
  };
}

Model modelMBarrierArrive(Space space, Order order) {
  return [=](Thread &thread) {
    MBarrier &barrier =
        getBarrier(thread, space, thread.getOperand<Address>(0));
    int64_t bytes = thread.getOperand<uint32_t>(2);
    if (barrier.pendingBytes + bytes > kMaxCount)
      fail("an mbarrier can expect ", kMaxCount, " bytes, but is to expect ",
           barrier.pendingBytes + bytes);
    thread.setResult(barrier.phase);
    thread.timeline.release(barrier.arrived, order);
    barrier.count(thread.getOperand<int32_t>(1), bytes);
  };
}

Model modelMBarrierWait(Space space) {
  return [=](Thread &thread) {
    auto address = thread.getOperand<Address>(0);
    MBarrier &barrier = getBarrier(thread, space, address);
    int parity = thread.getOperand<uint32_t>(1) & 1;
    ++barrier.waiters;
    thread.waitUntil([&] { return barrier.phase % 2 != parity; },
                     [&] {
                       return concat("phase ", barrier.phase,
                                     " of the mbarrier at offset ",
                                     address - kSharedBase, ", which lacks ",
                                     barrier.pendingArrivals, " of ",
                                     barrier.expectedArrivals, " arrivals and ",
                                     barrier.pendingBytes, " bytes");
                     });
    --barrier.waiters;
    // Unless it knew that the phase before was over, the thread could as well
    // have passed on the one before that, which has the same parity.
    if (barrier.phase < 2 ||
        thread.timeline.getClock().covers(barrier.getEndOf(barrier.phase - 2)))
      thread.timeline.acquire(barrier.completed);
    thread.setResult(true);
  };
}

void arriveAfter(Thread &issuer, Address barrier, Moment end) {
  MBarrier &state = getBarrier(issuer, Space::ClusterShared, barrier);
  issuer.timeline.release(state.arrived);
  state.arrived.advanceTo(end);
  state.count(1, 0);
}

Agent getTransferAgent(Thread &issuer, Address barrier) {
  MBarrier &state = findBarrier(issuer, Space::ClusterShared, barrier);
  Agent agent = {issuer.timeline.getClock(), state.getEndOf(state.phase)};
  access(issuer, Use::Read, Space::ClusterShared, barrier, sizeof kSignature,
         sizeof kSignature, agent);
  agent.path = Path::Engine;
  return agent;
}

void postTransfer(Thread &issuer, Address barrier, int64_t bytes,
                  std::function<void()> complete) {
  MBarrier &state = findBarrier(issuer, Space::ClusterShared, barrier);
  issuer.cluster.getUnit<MBarriers>().transfers.push_back(
      {issuer.getOrigin(), &findBlock(issuer, barrier), &state, state.phase,
       bytes, std::move(complete)});
}

} // namespace heddle::simulator::nvidia
