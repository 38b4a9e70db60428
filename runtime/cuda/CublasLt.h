// NVIDIA's vendor library.

#ifndef HEDDLE_RUNTIME_CUDA_CUBLASLT_H
#define HEDDLE_RUNTIME_CUDA_CUBLASLT_H

#include "runtime/Device.h"

#include <cuda.h>

namespace heddle::runtime::cuda {

/// Its products run on `stream`. Throws if it is not installed.
std::unique_ptr<VendorLibrary> openCublasLt(Device &device, CUstream stream);

} // namespace heddle::runtime::cuda

#endif // HEDDLE_RUNTIME_CUDA_CUBLASLT_H
