// A bundle's kernels on an NVIDIA GPU.

#ifndef HEDDLE_RUNTIME_CUDA_MODULE_H
#define HEDDLE_RUNTIME_CUDA_MODULE_H

#include "runtime/Device.h"

#include <cuda.h>

namespace heddle::runtime::cuda {

/// Loads the cubin if it is of the GPU's generation, and else has the driver
/// compile the PTX.
std::unique_ptr<DeviceModule>
loadModule(const Bundle &bundle, const Device &device, CUdevice ordinal);

ParameterBytes encodeTensorMap(const TensorMapLayout &layout);

} // namespace heddle::runtime::cuda

#endif // HEDDLE_RUNTIME_CUDA_MODULE_H
