// NVIDIA's GPUs, through the CUDA driver.

#ifndef HEDDLE_RUNTIME_CUDA_CUDA_H
#define HEDDLE_RUNTIME_CUDA_CUDA_H

#include "runtime/launch/Device.h"

namespace heddle::runtime {

/// `index` counts those that CUDA_VISIBLE_DEVICES leaves. Throws if there is no
/// such GPU.
std::shared_ptr<Device> openCudaDevice(int index);

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_CUDA_CUDA_H
