#include "verify/simulator/Banks.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace heddle::simulator {

// NVIDIA: CUDA C++ Programming Guide, "Shared Memory" under each compute
// capability. AMD: the phases that it measured and published with its kernel
// optimization guide. They leave out gfx90a, which is taken to be as gfx942,
// and gfx950's writes, which are taken to be as gfx942's.
BankRule::BankRule(std::string_view target) {
  if (target == "gfx950") {
    readBanks = 64;
    wideReadPhases = {0, 1, 1, 0, 1, 0, 0, 1};
  } else if (target.starts_with("gfx9") || target.starts_with("gfx11")) {
    wideReadPhases = {0, 1, 2, 3, 1, 0, 3, 2};
  }
}

int BankRule::getPhase(int lane, int bytes, bool isWrite) const {
  int words = std::bit_ceil(unsigned(bytes + kWordBytes - 1) / kWordBytes);
  if (isWrite || words * kWordBytes < kWidestBytes)
    return lane * words / getBanks(isWrite);
  return lane / 32 * 4 + wideReadPhases[lane % 32 / 4];
}

BankCost BankRule::getCost(std::span<const int32_t> offsets, int bytes,
                           bool isWrite) const {
  constexpr int kMostPhases = 8, kMostBanks = 64;
  std::vector<std::pair<int, int32_t>> wanted;
  for (int lane = 0; lane < std::ssize(offsets); ++lane)
    for (int32_t word = offsets[lane] / kWordBytes;
         offsets[lane] != kIdleLane &&
         word * kWordBytes < offsets[lane] + bytes;
         ++word)
      wanted.emplace_back(getPhase(lane, bytes, isWrite), word);
  std::ranges::sort(wanted);
  wanted.erase(std::ranges::unique(wanted).begin(), wanted.end());

  std::array<std::array<int, kMostBanks>, kMostPhases> queues = {};
  std::array<int, kMostPhases> cycles = {};
  for (auto [phase, word] : wanted)
    cycles[phase] =
        std::max(cycles[phase], ++queues[phase][word % getBanks(isWrite)]);

  BankCost cost;
  for (int taken : cycles) {
    cost.phases += taken != 0;
    cost.cycles += taken;
  }
  auto slowest = std::ranges::max_element(cycles) - cycles.begin();
  cost.ways = cycles[slowest];
  for (int lane = 0; lane < std::ssize(offsets); ++lane)
    if (offsets[lane] != kIdleLane && getPhase(lane, bytes, isWrite) == slowest)
      cost.slowestLanes.push_back(lane);
  return cost;
}

void BankCounter::add(const Touch &touch) {
  if (touch.block != 0 || touch.buffer != Touch::kShared || !touch.isPlain)
    return;
  for (int64_t done = 0; done < touch.bytes; done += BankRule::kWidestBytes) {
    int piece = std::min<int64_t>(touch.bytes - done, BankRule::kWidestBytes);
    auto [entry, isNew] =
        positions.try_emplace({&touch.site, touch.isWrite, piece}, logs.size());
    if (isNew)
      logs.push_back({&touch.site, touch.isWrite, piece,
                      std::vector<std::vector<int32_t>>(threads)});
    logs[entry->second].offsets[touch.thread].push_back(touch.offset + done);
  }
}

static void addRequest(SharedAccess &access, std::span<const int32_t> offsets,
                       const BankCost &cost) {
  ++access.requests;
  access.phases += cost.phases;
  access.cycles += cost.cycles;
  for (int64_t offset : offsets) {
    if (offset == kIdleLane)
      continue;
    access.begin = std::min(access.begin, offset);
    access.end = std::max(access.end, offset + access.bytes);
  }
  if (cost.ways <= access.ways)
    return;
  access.ways = cost.ways;
  access.slowestPhase.clear();
  for (int lane : cost.slowestLanes)
    access.slowestPhase[lane] = offsets[lane];
}

std::vector<SharedAccess> BankCounter::count(const BankRule &rule,
                                             int warpSize) const {
  std::vector<SharedAccess> accesses;
  // A loop makes the same requests again and again.
  std::map<std::vector<int32_t>, BankCost> costs;
  for (const Log &log : logs) {
    SharedAccess access = {.opName = log.site->opName,
                           .location = log.site->location,
                           .isWrite = log.isWrite,
                           .bytes = log.bytes,
                           .banks = rule.getBanks(log.isWrite),
                           .begin = std::numeric_limits<int64_t>::max(),
                           .end = 0};
    costs.clear();
    for (int first = 0; first < threads; first += warpSize) {
      auto warp = std::span(log.offsets)
                      .subspan(first, std::min(warpSize, threads - first));
      std::vector<int32_t> request(warp.size());
      for (size_t nth = 0;; ++nth) {
        std::ranges::transform(warp, request.begin(), [&](const auto &lane) {
          return nth < lane.size() ? lane[nth] : kIdleLane;
        });
        if (std::ranges::max(request) == kIdleLane)
          break;
        auto [cost, isNew] = costs.try_emplace(request);
        if (isNew)
          cost->second = rule.getCost(request, log.bytes, log.isWrite);
        addRequest(access, request, cost->second);
      }
    }
    accesses.push_back(std::move(access));
  }
  return accesses;
}

} // namespace heddle::simulator
