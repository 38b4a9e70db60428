// A target is an instruction set. An estimate needs a product, so each target
// has one well-known GPU that stands for it.

#ifndef HEDDLE_TOOLS_EXPLAIN_GPU_H
#define HEDDLE_TOOLS_EXPLAIN_GPU_H

#include <cstdint>
#include <string_view>

namespace heddle::explain {

struct Gpu {
  /// Null if there is no such target.
  static const Gpu *lookup(std::string_view target);

  /// Each has a quarter of a multiprocessor's warps and registers.
  static constexpr int64_t kSchedulers = 4;

  std::string_view target, name;
  int64_t multiprocessors;
  double gigahertz, gigabytesPerSecond;

  /// What one multiprocessor holds.
  int64_t warps, blocks, sharedBytes;
  /// What the system adds to each block's shared memory.
  int64_t reservedBytes;
  /// For one lane of one scheduler, and the unit in which a warp gets them.
  int64_t registers, registerGranule;

  /// Dense multiply-adds a cycle on one multiprocessor, summed in 32 bits: by
  /// the threads, and by the matrix units for operands of 1, 2 and 4 bytes.
  int64_t fmaRate, matrixRates[3];
};

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_GPU_H
