// Bank conflicts in shared memory.
//
// Consecutive 4-byte words lie in consecutive banks, and a bank serves one word
// a cycle. A warp's *request* is served in *phases*, each for as many lanes as
// could use every bank once. A phase takes a cycle for each different word that
// its lanes want from the busiest bank; lanes that want the same word share it.
// With 32 banks and 32 lanes:
//
//     lane l reads 4 bytes at 4 * l       1 phase,  1 cycle
//     lane l reads 4 bytes at 8 * l       1 phase,  2 cycles
//     lane l reads 16 bytes at 16 * l     4 phases, 4 cycles
//     lane l reads 16 bytes at 128 * l    4 phases, 32 cycles
//
// Each cycle beyond the first of a phase is a conflict.

#ifndef HEDDLE_VERIFY_SIMULATOR_BANKS_H
#define HEDDLE_VERIFY_SIMULATOR_BANKS_H

#include "verify/simulator/Touch.h"

#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace heddle::simulator {

/// In a request, the offset of a lane that takes no part.
inline constexpr int32_t kIdleLane = -1;

/// What a request takes.
struct BankCost {
  int64_t phases = 0, cycles = 0;
  /// The cycles of its slowest phase, and that phase's lanes.
  int64_t ways = 0;
  std::vector<int> slowestLanes;
};

class BankRule {
public:
  static constexpr int kWordBytes = 4;
  /// A wider access is several requests.
  static constexpr int kWidestBytes = 16;

  explicit BankRule(std::string_view target);

  int getBanks(bool isWrite) const { return isWrite ? 32 : readBanks; }

  /// Each lane accesses `bytes` at its offset.
  BankCost getCost(std::span<const int32_t> offsets, int bytes,
                   bool isWrite) const;

private:
  int getPhase(int lane, int bytes, bool isWrite) const;

  int readBanks = 32;
  /// Of a 16-byte read, for each four lanes among 32.
  std::array<int, 8> wideReadPhases = {0, 0, 1, 1, 2, 2, 3, 3};
};

/// What one op of a kernel has done to shared memory.
struct SharedAccess {
  std::string opName, location;
  bool isWrite;
  /// For each lane.
  int bytes;
  int banks;
  /// The offsets that it reached.
  int64_t begin, end;
  int64_t requests = 0, phases = 0, cycles = 0;
  /// The first of its slowest phases: its cycles, and each lane's offset.
  int64_t ways = 0;
  std::map<int, int32_t> slowestPhase = {};
};

/// Watches the first block of a launch. Its threads run one after another, so
/// a request is put together afterwards: from the nth time that each lane of a
/// warp executed an op.
class BankCounter {
public:
  explicit BankCounter(int threads) : threads(threads) {}

  /// Leaves out engines, which do not go through a warp's lanes and have no
  /// documented rule.
  void add(const Touch &touch);

  /// In the order of their first use.
  std::vector<SharedAccess> count(const BankRule &rule, int warpSize) const;

private:
  struct Log {
    const Site *site;
    bool isWrite;
    int bytes;
    /// For each thread.
    std::vector<std::vector<int32_t>> offsets;
  };

  int threads;
  std::vector<Log> logs;
  std::map<std::tuple<const Site *, bool, int>, size_t> positions;
};

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_BANKS_H
