// AMD's GPUs, through the HIP runtime.

#ifndef HEDDLE_RUNTIME_HIP_HIP_H
#define HEDDLE_RUNTIME_HIP_HIP_H

#include "runtime/launch/Device.h"

namespace heddle::runtime {

/// `index` counts those that HIP_VISIBLE_DEVICES leaves. Throws if there is no
/// such GPU.
std::shared_ptr<Device> openHipDevice(int index);

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_HIP_HIP_H
