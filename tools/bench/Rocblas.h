// AMD's vendor library, where hipBLASLt is absent or has no algorithm.

#ifndef HEDDLE_TOOLS_BENCH_ROCBLAS_H
#define HEDDLE_TOOLS_BENCH_ROCBLAS_H

#include "tools/bench/VendorLibrary.h"

namespace heddle::runtime::hip {

/// Its products run on `stream`, a `hipStream_t`. Throws if it is not
/// installed.
std::unique_ptr<VendorLibrary> openRocblas(void *stream);

} // namespace heddle::runtime::hip

#endif // HEDDLE_TOOLS_BENCH_ROCBLAS_H
