// The vendor library that PyTorch prefers on AMD's GPUs.

#ifndef HEDDLE_TOOLS_BENCH_HIPBLASLT_H
#define HEDDLE_TOOLS_BENCH_HIPBLASLT_H

#include "tools/bench/VendorLibrary.h"

namespace heddle::runtime::hip {

/// Its products run on the device's stream. Throws if it is not installed, or
/// is too old.
std::unique_ptr<VendorLibrary> openHipblasLt(Device &device);

} // namespace heddle::runtime::hip

#endif // HEDDLE_TOOLS_BENCH_HIPBLASLT_H
