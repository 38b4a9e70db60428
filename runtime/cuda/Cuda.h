// NVIDIA's GPUs, through the CUDA driver.

#ifndef HEDDLE_RUNTIME_CUDA_CUDA_H
#define HEDDLE_RUNTIME_CUDA_CUDA_H

#include "runtime/Device.h"

namespace heddle::runtime {

/// The first that CUDA_VISIBLE_DEVICES leaves. Throws if there is none.
std::shared_ptr<Device> openCudaDevice();

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_CUDA_CUDA_H
