#include "tools/explain/Estimate.h"
#include "tools/explain/Variants.h"

#include <gmock/gmock.h>

using namespace heddle;
using namespace heddle::explain;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {

const TypicalGpu &getA100() { return findTarget("sm_80")->gpu; }

/// 4096³ in f16, in tiles of 128x128.
Workload getProduct() {
  return {.blocks = 1024,
          .warps = 4,
          .sharedBytes = 96 << 10,
          .bufferBytes = 3. * 2 * 4096 * 4096,
          .work = BlockWork{.multiplyAdds = 128. * 128 * 4096,
                            .loadedBytes = 2. * 256 * 4096,
                            .operandBytes = 2,
                            .usesMatrixUnits = true,
                            .tiles = 1024}};
}

TEST(Occupancy, IsTheLeastOfItsLimits) {
  auto get = [](const char *target, int64_t warps, int64_t sharedBytes,
                int64_t registers) {
    Estimate result = estimate({1000, warps, sharedBytes, {{registers, 0}}},
                               findTarget(target)->gpu);
    return std::to_string(result.residentBlocks) + " by " + result.limit;
  };
  EXPECT_EQ(get("sm_80", 8, 0, 32), "8 by warp slots");
  // Registers come in eights, and so 33 cost as much as 40.
  EXPECT_EQ(get("sm_80", 8, 0, 33), "6 by registers");
  EXPECT_EQ(get("sm_80", 1, 0, 16), "32 by block slots");
  // Two halves of 164 KiB leave nothing for the system.
  EXPECT_EQ(get("sm_80", 4, 82 << 10, 32), "1 by shared memory");
  EXPECT_EQ(get("sm_80", 4, 81 << 10, 32), "2 by shared memory");
  EXPECT_EQ(get("gfx942", 4, 0, 168), "3 by registers");
  EXPECT_EQ(get("gfx1100", 4, 0, 97), "12 by registers");
}

TEST(Gpus, HaveTheirDataSheetsTeraflops) {
  for (auto [target, teraflops] : {std::pair("sm_80", 312.),
                                   {"sm_86", 149.7},
                                   {"sm_89", 362},
                                   {"sm_90a", 989},
                                   {"sm_120", 209.5},
                                   {"gfx90a", 383 / 2.},
                                   {"gfx942", 1307},
                                   {"gfx950", 2516},
                                   {"gfx1100", 123},
                                   {"gfx1201", 195}}) {
    const TypicalGpu &gpu = findTarget(target)->gpu;
    EXPECT_NEAR(2e-3 * gpu.matrixRates[1] * gpu.multiprocessors * gpu.gigahertz,
                teraflops, teraflops * 0.02)
        << target;
  }
}

TEST(Time, IsTheLongestBoundButAtLeastALaunch) {
  Estimate result = estimate(getProduct(), getA100());
  EXPECT_EQ(result.microseconds, result.bounds[0].microseconds);
  Workload load = {
      .blocks = 1, .warps = 4, .sharedBytes = 0, .bufferBytes = 64};
  EXPECT_EQ(estimate(load, getA100()).microseconds, 2);
  load.blocks = 0;
  EXPECT_EQ(estimate(load, getA100()).microseconds, 0);
}

TEST(Bottleneck, FollowsTheLongestBound) {
  Workload load = getProduct();
  Estimate result = estimate(load, getA100());
  EXPECT_EQ(result.bottleneck, "Matrix units");
  // The busiest multiprocessor has 10 tiles of 65536 cycles.
  EXPECT_NEAR(result.bounds[0].microseconds, 655360 / 1410., 0.01);
  EXPECT_NEAR(result.waves, 1024 / 108., 1e-9);
  EXPECT_TRUE(result.findings.empty());

  load.work->copiesAhead = false;
  EXPECT_EQ(estimate(load, getA100()).bottleneck, "Waiting for copies");
  load.bufferBytes *= 100;
  EXPECT_EQ(estimate(load, getA100()).bottleneck, "Global memory");
  load.blocks = 16;
  result = estimate(load, getA100());
  EXPECT_EQ(result.bottleneck, "Too few blocks");
  EXPECT_THAT(result.findings[0], HasSubstr("After that: Global memory."));
}

TEST(Bottleneck, IsTheLaunchWhereNoPartTakesAsLong) {
  Workload load = {.blocks = 16,
                   .warps = 8,
                   .sharedBytes = 0,
                   .bufferBytes = 4e6,
                   .work = BlockWork{.tiles = 16}};
  EXPECT_EQ(estimate(load, getA100()).bottleneck, "The launch");
  // With no product, there is no K to split.
  load.bufferBytes = 5e6;
  EXPECT_THAT(estimate(load, getA100()).remedy,
              HasSubstr("Smaller tiles would make more"));
  // Nothing is known of the arithmetic of a script's own launch.
  load.bufferBytes = 4e6;
  load.work.reset();
  EXPECT_EQ(estimate(load, getA100()).bottleneck, "Too few blocks");
}

TEST(Bottleneck, NamesConflictsSpillsAndAnUnevenWave) {
  Workload load = getProduct();
  load.blocks = load.simulatedBlocks = load.work->tiles = 109;
  load.sharedPhases = 50000;
  load.sharedCycles = 200000;
  load.registers = Registers{255, 48};
  Estimate result = estimate(load, getA100());
  EXPECT_EQ(result.bottleneck, "Shared memory");
  EXPECT_THAT(result.findings,
              ElementsAre(HasSubstr("spills 48 bytes"), HasSubstr("add 300%"),
                          HasSubstr("50% busy")));
}

TEST(Registers, AreTheNamedKernels) {
  std::string ptxas = R"(ptxas info    : Function properties for f_10
    8 bytes stack frame, 12 bytes spill stores, 20 bytes spill loads
ptxas info    : Used 255 registers, used 1 barriers
ptxas info    : Function properties for f_1
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 40 registers, used 0 barriers
)";
  EXPECT_EQ(findRegisters(ptxas, "f_1")->count, 40);
  EXPECT_EQ(findRegisters(ptxas, "f_10")->spilledBytes, 12);
  EXPECT_FALSE(findRegisters(ptxas, "f_2"));
  EXPECT_FALSE(findRegisters("", "f_1"));

  std::optional<Registers> amd = findRegisters(
      "f_0: 96 vector registers, 20 scalar registers, 0 bytes of LDS, "
      "3 vector spills, 0 scalar spills, 16 bytes of scratch\n",
      "f_0");
  EXPECT_EQ(amd->count, 96);
  EXPECT_EQ(amd->spilledBytes, 16);
}

TEST(Registers, CountAStackFrameAsSpilled) {
  std::string ptxas = R"(ptxas info    : Function properties for f
    128 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 168 registers, used 1 barriers
)";
  EXPECT_EQ(findRegisters(ptxas, "f")->spilledBytes, 128);
}

TEST(Variants, GetTheNearestSizesThatSelectThem) {
  using runtime::Expr;
  Expr m = Expr::name("M"), k = Expr::name("K");
  Expr isAligned(Expr::Op::Equal, {Expr::Op::Mod, k, 8}, 0);
  Expr isSmall(Expr::Op::AtMost, m, 16);
  runtime::Manifest manifest;
  manifest.buffers = {
      {.name = "a", .shape = {m, k}, .strides = {k, 1}, .offset = 0}};
  for (const std::vector<Expr> &guards : std::vector<std::vector<Expr>>{
           {isSmall, isAligned}, {isSmall}, {isAligned}, {isAligned}, {}})
    manifest.variants.push_back({guards, {}});
  auto at = [](int64_t rows, int64_t depth) {
    return runtime::Bindings{{"M", rows}, {"K", depth}};
  };
  EXPECT_THAT(findSizesOfVariants(manifest, fillSizes(manifest, 1024), 4),
              ElementsAre(at(16, 1024), at(16, 1025), at(1024, 1024),
                          std::nullopt, at(1024, 1025)));
}

TEST(Variants, AreShownAtTheirBoundsAndToldApartByThem) {
  using runtime::Expr;
  Expr m = Expr::name("M"), isEven(Expr::Op::Equal, {Expr::Op::Mod, m, 2}, 0);
  auto upTo = [&](int64_t bound) { return Expr(Expr::Op::AtMost, m, bound); };
  runtime::Manifest manifest;
  manifest.buffers = {{.name = "a", .shape = {m}, .strides = {1}, .offset = 0}};
  manifest.variants = {{{isEven, upTo(40), upTo(INT32_MAX)}, {}},
                       {{isEven, upTo(48)}, {}},
                       {{isEven, upTo(300)}, {}},
                       {{isEven, upTo(INT32_MAX)}, {}}};
  auto at = [](int64_t rows) { return runtime::Bindings{{"M", rows}}; };
  EXPECT_THAT(findSizesOfVariants(manifest, at(8), 4),
              ElementsAre(at(8), at(48), at(300), at(1200)));
  EXPECT_THAT(listConditions(manifest, manifest.variants[0]),
              ElementsAre(upTo(40)));
  EXPECT_THAT(listConditions(manifest, manifest.variants[3]), ElementsAre());
}

} // namespace
