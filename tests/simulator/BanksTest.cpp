// Patterns whose conflicts the vendors' guides give.

#include "verify/simulator/Banks.h"

#include <gtest/gtest.h>

using namespace heddle::simulator;

namespace {

constexpr bool kRead = false, kWrite = true;

BankCost getCost(const char *target, int lanes, int bytes, bool isWrite,
                 const std::function<int(int)> &getOffset) {
  std::vector<int32_t> offsets(lanes);
  for (int lane = 0; lane < lanes; ++lane)
    offsets[lane] = getOffset(lane);
  return BankRule(target).getCost(offsets, bytes, isWrite);
}

BankCost getStridedCost(const char *target, int lanes, int bytes, int stride,
                        bool isWrite = kRead) {
  return getCost(target, lanes, bytes, isWrite,
                 [&](int lane) { return lane * stride; });
}

TEST(Banks, AStrideConflictsByItsCommonFactorWithTheBanks) {
  for (auto [words, ways] : {std::pair(1, 1),
                             {2, 2},
                             {3, 1},
                             {4, 4},
                             {12, 4},
                             {32, 32},
                             {33, 1},
                             {64, 32}}) {
    BankCost cost = getStridedCost("sm_80", 32, 4, 4 * words);
    EXPECT_EQ(cost.phases, 1);
    EXPECT_EQ(cost.cycles, ways) << words;
  }
}

TEST(Banks, LanesShareAWord) {
  EXPECT_EQ(getStridedCost("sm_80", 32, 4, 0).cycles, 1);
  EXPECT_EQ(getStridedCost("sm_80", 32, 1, 1).cycles, 1);
  EXPECT_EQ(getStridedCost("sm_80", 32, 2, 2, kWrite).cycles, 1);
  EXPECT_EQ(
      getCost("sm_80", 32, 4, kRead, [](int lane) { return lane % 2 * 128; })
          .cycles,
      2);
}

TEST(Banks, AWideAccessHasPhases) {
  for (int bytes : {8, 16}) {
    BankCost cost = getStridedCost("sm_90a", 32, bytes, bytes);
    EXPECT_EQ(cost.phases, bytes / 4);
    EXPECT_EQ(cost.cycles, cost.phases);
  }
}

TEST(Banks, ASwizzleOrPaddingFreesAColumnOfChunks) {
  BankCost plain = getStridedCost("sm_80", 32, 16, 128);
  EXPECT_EQ(plain.ways, 8);
  EXPECT_EQ(plain.cycles, 32);
  EXPECT_EQ(getStridedCost("sm_80", 32, 16, 144).ways, 1);
  EXPECT_EQ(getCost("sm_80", 32, 16, kRead,
                    [](int lane) { return lane * 128 + lane % 8 * 16; })
                .ways,
            1);
}

TEST(Banks, IdleLanesTakeNoPhase) {
  BankCost cost = getCost("sm_80", 32, 16, kRead, [](int lane) {
    return lane < 8 ? lane * 16 : kIdleLane;
  });
  EXPECT_EQ(cost.phases, 1);
  EXPECT_EQ(cost.cycles, 1);
}

TEST(Banks, AWaveOf64TakesTwoPhasesOf32BanksAndOneOf64) {
  EXPECT_EQ(getStridedCost("gfx942", 64, 4, 4).cycles, 2);
  EXPECT_EQ(getStridedCost("gfx942", 64, 4, 128).ways, 32);
  EXPECT_EQ(getStridedCost("gfx950", 64, 4, 4).cycles, 1);
  EXPECT_EQ(getStridedCost("gfx950", 64, 4, 256).ways, 64);
}

TEST(Banks, AmdGroupsTheLanesOfAWideRead) {
  using Lanes = std::vector<int>;
  auto getFirstPhase = [](const char *target, int lanes, bool isWrite) {
    return getStridedCost(target, lanes, 16, 16, isWrite).slowestLanes;
  };
  Lanes inOrder = {0, 1, 2, 3, 4, 5, 6, 7},
        apart = {0, 1, 2, 3, 20, 21, 22, 23};
  EXPECT_EQ(getFirstPhase("gfx942", 64, kRead), apart);
  EXPECT_EQ(getFirstPhase("gfx1100", 32, kRead), apart);
  EXPECT_EQ(getFirstPhase("gfx942", 64, kWrite), inOrder);
  EXPECT_EQ(getFirstPhase("gfx1201", 32, kRead), inOrder);
  EXPECT_EQ(
      getFirstPhase("gfx950", 64, kRead),
      (Lanes{0, 1, 2, 3, 12, 13, 14, 15, 20, 21, 22, 23, 24, 25, 26, 27}));
}

TEST(BankCounter, JoinsTheNthAccessOfEachLane) {
  Site site = {"llvm.load", "k.mlir:1:1"};
  BankCounter counter(/*threads=*/48);
  // Each thread runs to its end before the next starts: a row, then a column.
  for (int thread = 0; thread < 48; ++thread)
    for (int stride : {4, 128})
      counter.add({site, 0, thread, Touch::kShared, thread * stride, 4, kRead});
  std::vector<SharedAccess> accesses = counter.count(BankRule("sm_80"), 32);
  ASSERT_EQ(accesses.size(), 1U);
  EXPECT_EQ(accesses[0].requests, 4);
  EXPECT_EQ(accesses[0].cycles, 1 + 32 + 1 + 16);
  EXPECT_EQ(accesses[0].ways, 32);
  EXPECT_EQ(accesses[0].slowestPhase.at(3), 3 * 128);
  EXPECT_EQ(accesses[0].end, 47 * 128 + 4);
}

TEST(BankCounter, SplitsWhatNoInstructionIsWideEnoughFor) {
  Site site;
  BankCounter counter(32);
  for (int thread = 0; thread < 32; ++thread)
    counter.add({site, 0, thread, Touch::kShared, thread * 32, 32, kWrite});
  SharedAccess access = counter.count(BankRule("sm_80"), 32).at(0);
  EXPECT_EQ(access.requests, 2);
  EXPECT_EQ(access.ways, 2);
}

TEST(BankCounter, LeavesOutOtherBlocksGlobalMemoryAndEngines) {
  Site site;
  BankCounter counter(32);
  counter.add({site, /*block=*/1, 0, Touch::kShared, 0, 4, kRead});
  counter.add({site, 0, 0, /*buffer=*/0, 0, 4, kRead});
  counter.add({site, 0, 0, Touch::kShared, 0, 4, kRead, /*isPlain=*/false});
  EXPECT_TRUE(counter.count(BankRule("sm_80"), 32).empty());
}

} // namespace
