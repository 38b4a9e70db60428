#include "tools/explain/Estimate.h"

#include "support/Message.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace heddle::explain {

using runtime::concat;
using runtime::formatCount;

/// The width of a multiprocessor's way to the L2 cache, on both vendors' GPUs.
static constexpr int64_t kCacheBytesPerCycle = 64;

/// Roughly, from one kernel to the next when neither has anything to do.
static constexpr double kLaunchMicroseconds = 2;

static int64_t divideUp(int64_t value, int64_t by) {
  return (value + by - 1) / by;
}

static int64_t getPercent(double share) { return std::llround(100 * share); }

static void addOccupancy(Estimate &result, const Workload &load,
                         const TypicalGpu &gpu) {
  std::vector<std::pair<int64_t, const char *>> limits = {
      {gpu.warps / load.warps, "warp slots"}, {gpu.blocks, "block slots"}};
  if (load.sharedBytes != 0)
    limits.emplace_back(gpu.sharedBytes /
                            (load.sharedBytes + gpu.reservedBytes),
                        "shared memory");
  if (load.registers && load.registers->count != 0) {
    int64_t granules = divideUp(load.registers->count, gpu.registerGranule);
    limits.emplace_back(gpu.registers / gpu.registerGranule / granules *
                            TypicalGpu::kSchedulers / load.warps,
                        "registers");
  }
  auto [blocks, limit] =
      std::ranges::min(limits, {}, [](auto entry) { return entry.first; });
  result.residentBlocks = std::max<int64_t>(blocks, 1);
  result.limit = limit;
  result.occupancy = double(result.residentBlocks * load.warps) / gpu.warps;

  bool isPersistent = load.work && load.work->isPersistent;
  result.waveTiles =
      gpu.multiprocessors * (isPersistent ? 1 : result.residentBlocks);
  result.waves =
      double(isPersistent ? load.work->tiles : load.blocks) / result.waveTiles;
}

static void addBounds(Estimate &result, const Workload &load,
                      const TypicalGpu &gpu) {
  auto add = [&](std::string name, double nanoseconds, std::string basis,
                 std::string remedy) {
    if (nanoseconds > 0)
      result.bounds.push_back({std::move(name), nanoseconds / 1000,
                               std::move(basis), std::move(remedy)});
  };
  auto getTime = [&](double cycles, int64_t blocks) {
    return cycles * divideUp(blocks, gpu.multiprocessors) / gpu.gigahertz;
  };
  add("Global memory", load.bufferBytes / gpu.gigabytesPerSecond,
      concat("what it touches of each buffer, moved once at ",
             gpu.gigabytesPerSecond, " GB/s"),
      "Only fewer bytes would help: narrower types, or more fusion.");
  bool multiplies = !load.work || load.work->multiplyAdds > 0;
  add("Shared memory", getTime(load.sharedCycles, load.simulatedBlocks),
      "the banks' cycles that the simulator counted",
      !multiplies
          ? "Threads exchange elements there, to reduce or to transpose them."
      : load.sharedCycles > load.sharedPhases
          ? "Remove the bank conflicts, or give each warp a larger tile."
          : "Give each warp or thread a larger tile, so that what it reads "
            "serves more products.");
  if (const std::optional<BlockWork> &work = load.work) {
    int width = std::countr_zero(uint64_t(work->operandBytes));
    int64_t rate = work->usesMatrixUnits ? gpu.matrixRates[std::min(width, 2)]
                                         : gpu.fmaRate;
    double math = getTime(work->multiplyAdds / rate, load.blocks);
    double loads =
        getTime(work->loadedBytes / kCacheBytesPerCycle, load.blocks);
    add(work->usesMatrixUnits ? "Matrix units" : "FMA units", math,
        concat(rate, " multiply-adds a cycle on each multiprocessor"),
        work->usesMatrixUnits
            ? "That is the limit to aim for: nothing else should keep them "
              "waiting."
            : "If the types allow, map_to_mma uses the matrix units.");
    add("Loads from L2", loads,
        concat("every tile loaded, at ", kCacheBytesPerCycle,
               " bytes a cycle on each multiprocessor"),
        multiplies
            ? "Larger tiles load each element fewer times."
            : "Elements are loaded more than once, or by too few blocks.");
    if (math > 0 && !work->copiesAhead && result.residentBlocks == 1)
      add("Waiting for copies", math + loads,
          "loads and products in turn, with no other block to fill the gaps",
          "A pipeline lets the copies run ahead of the products.");
  }
  std::ranges::sort(result.bounds, std::greater(),
                    &Estimate::Bound::microseconds);
}

static void addFindings(Estimate &result, const Workload &load,
                        const TypicalGpu &gpu) {
  auto add = [&](const auto &...words) {
    result.findings.push_back(concat(words...));
  };
  if (load.registers && load.registers->spilledBytes != 0)
    add("Each thread spills ", load.registers->spilledBytes,
        " bytes of registers; use a smaller tile or more warps.");
  if (load.sharedCycles > load.sharedPhases)
    add("Bank conflicts add ",
        getPercent(double(load.sharedCycles) / load.sharedPhases - 1),
        "% to the cycles in shared memory.");
  if (!load.work)
    return;
  const BlockWork &work = *load.work;
  int64_t rounds = divideUp(work.tiles, gpu.multiprocessors);
  if (double busy = double(work.tiles) / (rounds * gpu.multiprocessors);
      rounds > 1 && busy < 0.85)
    add(formatCount(work.tiles, "tile"), " do not divide evenly between ",
        gpu.multiprocessors, " multiprocessors: whole tiles keep them ",
        getPercent(busy), "% busy.");
  if (work.multiplyAdds == 0)
    return;
  if (work.usefulShare < 0.85)
    add(getPercent(1 - work.usefulShare),
        "% of the tiles' elements lie past the result's edge.");
  if (work.sharesOperands && !work.copiesAhead)
    add("A block's copies do not run ahead of its products; see pipeline.");
}

static void addVerdict(Estimate &result, const Workload &load,
                       const TypicalGpu &gpu) {
  auto name = [&](std::string bottleneck, const auto &...remedy) {
    result.bottleneck = std::move(bottleneck);
    result.remedy = concat(remedy...);
  };
  if (load.blocks == 0) {
    result.bounds.clear();
    return name("None",
                "The grid is empty at these sizes, and is not launched.");
  }

  const Estimate::Bound *longest =
      result.bounds.empty() ? nullptr : &result.bounds.front();
  result.microseconds =
      std::max(kLaunchMicroseconds, longest ? longest->microseconds : 0);
  if (load.work && !load.work->sharesOperands)
    name("Loads by each thread",
         "Each thread loads its own operands, which no time below counts. "
         "promote_operands loads them once for the block.");
  else if (load.work && longest && longest->microseconds < kLaunchMicroseconds)
    return name("The launch", "No part needs as long as a launch, about ",
                kLaunchMicroseconds,
                " µs. At these sizes, fusion or a graph gains more than a "
                "schedule.");
  else if (longest)
    name(longest->name, longest->remedy);

  if (2 * load.blocks > gpu.multiprocessors)
    return;
  if (!result.bottleneck.empty())
    result.findings.insert(
        result.findings.begin(),
        concat("After that: ", result.bottleneck, ". ", result.remedy));
  name("Too few blocks", "Only ", load.blocks, " of ", gpu.multiprocessors,
       " multiprocessors get one. Smaller tiles",
       load.work && load.work->multiplyAdds == 0 ? "" : ", or a split of K,",
       " would make more.");
}

Estimate estimate(const Workload &load, const TypicalGpu &gpu) {
  Estimate result;
  addOccupancy(result, load, gpu);
  addBounds(result, load, gpu);
  addFindings(result, load, gpu);
  addVerdict(result, load, gpu);
  return result;
}

} // namespace heddle::explain
