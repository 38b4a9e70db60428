// How a kernel would fill a GPU, and what would hold it back.
//
// Each part of the GPU gives a *bound*: the time that it alone needs for its
// share of the work, at its peak rate, on the busiest multiprocessor. The
// longest bound is the likely bottleneck. None of this is a measurement.

#ifndef HEDDLE_TOOLS_EXPLAIN_ESTIMATE_H
#define HEDDLE_TOOLS_EXPLAIN_ESTIMATE_H

#include "support/Targets.h"
#include "tools/explain/Registers.h"

#include <map>
#include <vector>

namespace heddle::explain {

/// What one block does. Only tile IR tells.
struct BlockWork {
  double multiplyAdds = 0, loadedBytes = 0;
  int64_t operandBytes = 4;
  bool usesMatrixUnits = false;
  /// Whether its operands reach shared memory, and ahead of their products.
  bool sharesOperands = true, copiesAhead = true;
  /// Whether it takes one tile after another.
  bool isPersistent = false;
  /// In the whole grid, and the part of their elements that the result has.
  int64_t tiles = 0;
  double usefulShare = 1;
  /// What it reads and writes of each buffer, by the buffer's number.
  std::map<int64_t, double> movedBytes = {};
};

struct Workload {
  int64_t blocks, warps, sharedBytes;
  std::optional<Registers> registers = {};
  /// Of all its buffers, or of the parts of them that it touches.
  double bufferBytes = 0;
  std::optional<BlockWork> work = {};
  /// What the simulator counted in one of `simulatedBlocks` blocks.
  int64_t sharedCycles = 0, sharedPhases = 0, simulatedBlocks = 0;
};

struct Estimate {
  struct Bound {
    std::string name;
    double microseconds;
    /// What it rests on, and what would lower it.
    std::string basis, remedy;
  };

  /// On one multiprocessor, and what keeps it from being more.
  int64_t residentBlocks = 0;
  std::string limit = {};
  /// The part of a multiprocessor's warps that those have.
  double occupancy = 0;
  /// How many tiles the GPU works on at once, and how often it does so.
  int64_t waveTiles = 0;
  double waves = 0;
  /// The longest first.
  std::vector<Bound> bounds = {};
  /// The longest bound, or a launch if that is longer. 0 for an empty grid.
  double microseconds = 0;
  std::string bottleneck = {}, remedy = {};
  /// Whatever else costs time.
  std::vector<std::string> findings = {};
};

Estimate estimate(const Workload &workload, const TypicalGpu &gpu);

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_ESTIMATE_H
