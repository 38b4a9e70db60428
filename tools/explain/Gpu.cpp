#include "tools/explain/Gpu.h"

namespace heddle::explain {

// The vendors' data sheets and architecture papers, at the boost clock that
// their peak rates assume; the limits are from the same pages as those in
// gpu/Target.cpp. An RDNA multiprocessor is a workgroup processor.
// clang-format off
static constexpr Gpu kGpus[] = {
    // target, name, multiprocessors, GHz, GB/s,
    //     warps, blocks, shared, reserved, registers, granule, FMA, matrix
    {"sm_80", "A100 SXM 80 GB", 108, 1.41, 2039,
     64, 32, 167936, 1024, 512, 8, 64, {2048, 1024, 512}},
    {"sm_86", "A40", 84, 1.74, 696,
     48, 16, 102400, 1024, 512, 8, 128, {1024, 512, 256}},
    {"sm_89", "L40S", 142, 2.52, 864,
     48, 24, 102400, 1024, 512, 8, 128, {1024, 512, 256}},
    {"sm_90a", "H100 SXM", 132, 1.83, 3350,
     64, 32, 233472, 1024, 512, 8, 128, {4096, 2048, 1024}},
    {"sm_120", "GeForce RTX 5090", 170, 2.41, 1792,
     48, 24, 102400, 1024, 512, 8, 128, {1024, 256, 128}},
    {"gfx90a", "Instinct MI250X (one die)", 110, 1.7, 1638,
     32, 32, 65536, 0, 512, 8, 128, {512, 512, 128}},
    {"gfx942", "Instinct MI300X", 304, 2.1, 5300,
     32, 32, 65536, 0, 512, 8, 128, {2048, 1024, 128}},
    {"gfx950", "Instinct MI355X", 256, 2.4, 8000,
     32, 32, 163840, 0, 512, 8, 128, {4096, 2048, 128}},
    {"gfx1100", "Radeon RX 7900 XTX", 48, 2.5, 960,
     64, 32, 131072, 0, 1536, 24, 256, {512, 512, 256}},
    {"gfx1201", "Radeon RX 9070 XT", 32, 2.97, 640,
     64, 32, 131072, 0, 1536, 24, 256, {2048, 1024, 256}},
};
// clang-format on

const Gpu *Gpu::lookup(std::string_view target) {
  for (const Gpu &gpu : kGpus)
    if (gpu.target == target)
      return &gpu;
  return nullptr;
}

} // namespace heddle::explain
