// NVIDIA's vendor library.

#ifndef HEDDLE_TOOLS_BENCH_CUBLASLT_H
#define HEDDLE_TOOLS_BENCH_CUBLASLT_H

#include "tools/bench/VendorLibrary.h"

namespace heddle::runtime::cuda {

/// Its products run on the device's stream. Throws if it is not installed.
std::unique_ptr<VendorLibrary> openCublasLt(Device &device);

} // namespace heddle::runtime::cuda

#endif // HEDDLE_TOOLS_BENCH_CUBLASLT_H
