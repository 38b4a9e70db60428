// The one table of what Heddle knows about each target. The compiler, the
// runtime and `explain` read it. The simulator has facts of its own, so that it
// can find this table wrong.

#ifndef HEDDLE_SUPPORT_TARGETS_H
#define HEDDLE_SUPPORT_TARGETS_H

#include <cstdint>
#include <string_view>

namespace heddle {

enum class Vendor { NVIDIA, AMD };

/// What holds on every GPU that runs a target's code.
struct TargetLimits {
  Vendor vendor;
  /// The number in the name: 90 for sm_90a, 942 for gfx942, 910 for gfx90a.
  int generation;
  int64_t warpSize;
  /// For one block.
  int64_t maxSharedBytes;
  int64_t maxThreads;
  /// 32-bit registers, for one thread and for one block.
  int64_t maxThreadRegisters;
  int64_t maxBlockRegisters;
  /// 1 where there are no clusters.
  int64_t maxClusterBlocks;
  /// Of tensor memory, each 128 lanes of 32 bits.
  int64_t tensorColumns = 0;
  /// Each die has an L2 of its own, and they are dealt a grid's blocks in turn.
  int64_t dies = 1;
};

/// A target is an instruction set. An estimate needs a product, so one
/// well-known GPU stands for it.
struct TypicalGpu {
  /// Each has a quarter of a multiprocessor's warps and registers.
  static constexpr int64_t kSchedulers = 4;

  std::string_view name;
  int64_t multiprocessors;
  double gigahertz, gigabytesPerSecond;
  /// The Infinity Cache lies behind the L2, which is all that HIP reports.
  int64_t infinityCacheMebibytes;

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

struct TargetFacts {
  std::string_view name;
  TargetLimits limits;
  TypicalGpu gpu;
};

/// Each vendor's, from the oldest.
///
/// The limits are from the CUDA C++ Programming Guide, "Technical
/// Specifications per Compute Capability", and ROCm's "GPU hardware
/// specifications". The cluster size is the portable one, and CDNA's registers
/// include the accumulation registers. The rates are from the vendors' data
/// sheets, at the boost clock that they assume. An RDNA multiprocessor is a
/// workgroup processor.
// clang-format off
inline constexpr TargetFacts kTargets[] = {
    // name, {vendor, generation, warp, shared bytes, threads, registers (2), cluster, tensor columns, dies},
    //  {GPU, multiprocessors, GHz, GB/s, Infinity Cache,
    //   warps, blocks, shared bytes, reserved, registers, granule, FMA, matrix}
    {"sm_80", {Vendor::NVIDIA, 80, 32, 166912, 1024, 255, 65536, 1},
     {"A100 SXM 80 GB", 108, 1.41, 2039, 0,
      64, 32, 167936, 1024, 512, 8, 64, {2048, 1024, 512}}},
    {"sm_86", {Vendor::NVIDIA, 86, 32, 101376, 1024, 255, 65536, 1},
     {"A40", 84, 1.74, 696, 0,
      48, 16, 102400, 1024, 512, 8, 128, {1024, 512, 256}}},
    {"sm_89", {Vendor::NVIDIA, 89, 32, 101376, 1024, 255, 65536, 1},
     {"L40S", 142, 2.52, 864, 0,
      48, 24, 102400, 1024, 512, 8, 128, {1024, 512, 256}}},
    {"sm_90a", {Vendor::NVIDIA, 90, 32, 232448, 1024, 255, 65536, 8},
     {"H100 SXM", 132, 1.83, 3350, 0,
      64, 32, 233472, 1024, 512, 8, 128, {4096, 2048, 1024}}},
    {"sm_100a", {Vendor::NVIDIA, 100, 32, 232448, 1024, 255, 65536, 8, 512},
     {"B200", 148, 1.86, 8000, 0,
      64, 32, 233472, 1024, 512, 8, 128, {8192, 4096, 2048}}},
    {"sm_103a", {Vendor::NVIDIA, 103, 32, 232448, 1024, 255, 65536, 8, 512},
     {"B300", 148, 1.86, 8000, 0,
      64, 32, 233472, 1024, 512, 8, 128, {8192, 4096, 2048}}},
    {"sm_120", {Vendor::NVIDIA, 120, 32, 101376, 1024, 255, 65536, 1},
     {"GeForce RTX 5090", 170, 2.41, 1792, 0,
      48, 24, 102400, 1024, 512, 8, 128, {1024, 256, 128}}},
    {"sm_120a", {Vendor::NVIDIA, 120, 32, 101376, 1024, 255, 65536, 1},
     {"GeForce RTX 5090", 170, 2.41, 1792, 0,
      48, 24, 102400, 1024, 512, 8, 128, {1024, 256, 128}}},
    {"gfx90a", {Vendor::AMD, 910, 64, 65536, 1024, 512, 131072, 1},
     {"Instinct MI250X (one die)", 110, 1.7, 1638, 0,
      32, 32, 65536, 0, 512, 8, 128, {512, 512, 128}}},
    {"gfx942", {Vendor::AMD, 942, 64, 65536, 1024, 512, 131072, 1, 0, 8},
     {"Instinct MI300X", 304, 2.1, 5300, 256,
      32, 32, 65536, 0, 512, 8, 128, {2048, 1024, 128}}},
    {"gfx950", {Vendor::AMD, 950, 64, 163840, 1024, 512, 131072, 1, 0, 8},
     {"Instinct MI355X", 256, 2.4, 8000, 256,
      32, 32, 163840, 0, 512, 8, 128, {4096, 2048, 128}}},
    {"gfx1100", {Vendor::AMD, 1100, 32, 65536, 1024, 256, 196608, 1},
     {"Radeon RX 7900 XTX", 48, 2.5, 960, 96,
      64, 32, 131072, 0, 1536, 24, 256, {512, 512, 256}}},
    {"gfx1201", {Vendor::AMD, 1201, 32, 65536, 1024, 256, 196608, 1},
     {"Radeon RX 9070 XT", 32, 2.97, 640, 64,
      64, 32, 131072, 0, 1536, 24, 256, {2048, 1024, 256}}},
};
// clang-format on

/// Null if there is no such target.
constexpr const TargetFacts *findTarget(std::string_view name) {
  for (const TargetFacts &target : kTargets)
    if (target.name == name)
      return &target;
  return nullptr;
}

} // namespace heddle

#endif // HEDDLE_SUPPORT_TARGETS_H
