// Finding a GPU. Drivers are loaded here, at run time, so that all else works
// on a machine without them.

#ifndef HEDDLE_RUNTIME_LAUNCH_PLATFORM_H
#define HEDDLE_RUNTIME_LAUNCH_PLATFORM_H

#include "runtime/launch/Device.h"

namespace heddle::runtime {

/// A GPU of the platform, "cuda" or "hip"; with none named, of the target's
/// platform; with neither, of either. Throws, with the reason, if there is no
/// such GPU or it does not suit the target.
std::shared_ptr<Device> getDevice(const std::optional<std::string> &platform,
                                  const std::optional<std::string> &target,
                                  int index);

/// The first such GPU, entered for as long as it lives: for a program that uses
/// one GPU, from one thread.
std::shared_ptr<Device> openDevice(const std::optional<std::string> &platform,
                                   const std::optional<std::string> &target);

/// A GPU that suits the target, if one is given. Null if there is none.
std::shared_ptr<Device>
findDevice(const std::optional<std::string> &target = std::nullopt);

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_LAUNCH_PLATFORM_H
