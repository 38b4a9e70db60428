#include "verify/simulator/nvidia/Warp.h"

#include "verify/simulator/Collective.h"
#include "verify/simulator/Memory.h"

#include <bit>

namespace heddle::simulator::nvidia {
namespace {

/// Calls `visit` for each lane of the member mask, once all are there.
void forEachMember(
    Thread &thread,
    llvm::function_ref<void(std::span<Thread>, LaneMask, Thread &)> visit) {
  LaneMask mask = thread.getOperand<uint32_t>(0);
  convergeLanes(thread, mask, [&](std::span<Thread> warp) {
    LaneMask active = 0;
    for (Thread &member : warp)
      active |= LaneMask{isActive(warp, mask, member.lane)} << member.lane;
    for (Thread &member : warp)
      if (active >> member.lane & 1)
        visit(warp, active, member);
  });
}

/// The lane to read, if it is within the segment.
std::optional<int> findSourceLane(Shuffle mode, int lane, int offset,
                                  int maskAndClamp) {
  offset &= 31;
  int segmentMask = maskAndClamp >> 8 & 31;
  int first = lane & segmentMask;
  int limit = first | (maskAndClamp & 31 & ~segmentMask);
  int source = mode == Shuffle::Up          ? lane - offset
               : mode == Shuffle::Down      ? lane + offset
               : mode == Shuffle::Butterfly ? lane ^ offset
                                            : first | (offset & ~segmentMask);
  if (mode == Shuffle::Up ? source < limit : source > limit)
    return std::nullopt;
  return source;
}

/// Lanes 8j to 8j + 7 give the rows of matrix j. Lane l holds elements
/// 2 * (l % 4) and the next of row l / 4, or of that column if transposed.
Model modelMatrixMove(Use use, int count, bool transposes) {
  constexpr int kRowBytes = 16, kElementBytes = 2;
  return [=](Thread &thread) {
    // A row counts as an access by the lane whose address it is.
    if (thread.lane < 8 * count)
      access(thread, use, Space::Shared, thread.getOperand<Address>(0),
             kRowBytes, kRowBytes);
    auto getRow = [&](Thread &lane) {
      return locate(lane, use, Space::Shared, lane.getOperand<Address>(0),
                    kRowBytes, kRowBytes);
    };
    converge(thread, kWarpSize, [&](std::span<Thread> warp) {
      for (int matrix = 0; matrix < count; ++matrix)
        for (int i = 0; i < 8; ++i) {
          std::byte *row = getRow(warp[8 * matrix + i]);
          for (int j = 0; j < 8; ++j) {
            auto [quad, slot] = transposes ? std::pair(j, i) : std::pair(i, j);
            Thread &holder = warp[4 * quad + slot / 2];
            int offset = (2 * matrix + slot % 2) * kElementBytes;
            if (use == Use::Read)
              std::memcpy(holder.getResultBytes() + offset,
                          row + j * kElementBytes, kElementBytes);
            else
              std::memcpy(row + j * kElementBytes,
                          holder.getOperandBytes(1) + offset, kElementBytes);
          }
        }
    });
  };
}

} // namespace

Model modelShuffle(Shuffle mode, bool givesValidity) {
  return [=](Thread &thread) {
    forEachMember(thread, [&](auto warp, LaneMask active, Thread &member) {
      std::optional<int> source =
          findSourceLane(mode, member.lane, member.getOperand<int32_t>(2),
                         member.getOperand<int32_t>(3));
      if (member.lane == std::countr_zero(active))
        orderLanes(warp, active);
      int lane = source.value_or(member.lane);
      if (active >> lane & 1)
        member.setResult(warp[lane].template getOperand<uint32_t>(1));
      else
        std::fill_n(member.getResultBytes(), 4, kPoison);
      if (givesValidity)
        member.getResultBytes()[4] = std::byte{source.has_value()};
    });
  };
}

Model modelVote(Vote mode) {
  return [=](Thread &thread) {
    forEachMember(thread, [&](auto warp, LaneMask active, Thread &member) {
      uint32_t ballot = 0;
      for (Thread &voter : warp)
        if (active >> voter.lane & 1)
          ballot |= (voter.getOperand<uint8_t>(1) & 1U) << voter.lane;
      bool any = ballot != 0, all = ballot == active;
      member.setResult<uint32_t>(mode == Vote::Ballot ? ballot
                                 : mode == Vote::Any  ? any
                                 : mode == Vote::All  ? all
                                                      : all || !any);
    });
  };
}

void elect(Thread &thread) {
  forEachMember(thread, [](auto, LaneMask active, Thread &member) {
    member.setResult(member.lane == std::countr_zero(active));
  });
}

void synchronizeWarp(Thread &thread) {
  static const char kind = 0;
  LaneMask mask = thread.getOperand<uint32_t>(0);
  convergeLanes(
      thread, mask, [&](std::span<Thread> warp) { orderLanes(warp, mask); },
      &kind);
}

Model modelLoadMatrix(int count, bool transposes) {
  return modelMatrixMove(Use::Read, count, transposes);
}

Model modelStoreMatrix(int count, bool transposes) {
  return modelMatrixMove(Use::Write, count, transposes);
}

} // namespace heddle::simulator::nvidia
