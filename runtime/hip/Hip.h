// AMD's GPUs, through the HIP runtime.

#ifndef HEDDLE_RUNTIME_HIP_HIP_H
#define HEDDLE_RUNTIME_HIP_HIP_H

#include "runtime/Device.h"

namespace heddle::runtime {

/// The first that HIP_VISIBLE_DEVICES leaves. Throws if there is none.
std::shared_ptr<Device> openHipDevice();

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_HIP_HIP_H
