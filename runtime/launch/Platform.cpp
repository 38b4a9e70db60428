// Picks the platform, and opens one of its GPUs.

#include "runtime/launch/Platform.h"

#include "runtime/cuda/Cuda.h"
#include "runtime/hip/Hip.h"
#include "support/Message.h"

namespace heddle::runtime {
namespace {

struct Platform {
  std::string_view name, vendor, targetPrefix;
  std::shared_ptr<Device> (*open)(int index);
};

constexpr Platform kPlatforms[] = {
    {"cuda", "NVIDIA", "sm_", openCudaDevice},
    {"hip", "AMD", "gfx", openHipDevice},
};

} // namespace

std::shared_ptr<Device> getDevice(const std::optional<std::string> &platform,
                                  const std::optional<std::string> &target,
                                  int index) {
  std::vector<std::string> reasons;
  for (const Platform &candidate : kPlatforms) {
    bool servesTarget = !target || target->starts_with(candidate.targetPrefix);
    if (platform ? *platform != candidate.name : !servesTarget)
      continue;
    if (!servesTarget)
      fail("code for ", *target, " does not run on --device ", *platform,
           ", which is for ", candidate.vendor, "'s GPUs");
    std::shared_ptr<Device> device;
    try {
      device = candidate.open(index);
    } catch (const Error &error) {
      reasons.push_back(
          concat("no ", candidate.vendor, " GPU to run on: ", error.what()));
      continue;
    }
    if (target)
      device->checkSuits(*target);
    return device;
  }
  if (!reasons.empty())
    fail(join(reasons, "\n       "));
  if (platform)
    fail("there is no platform '", *platform, "'; use cuda or hip");
  fail("no GPU runs code for the target '", *target, "'");
}

std::shared_ptr<Device> openDevice(const std::optional<std::string> &platform,
                                   const std::optional<std::string> &target) {
  // The device is destroyed first, while it is still current.
  struct Entered {
    DeviceScope scope;
    std::shared_ptr<Device> device;
  };
  std::shared_ptr<Device> device = getDevice(platform, target, 0);
  auto entered = std::make_shared<Entered>(Entered{device->enter(), device});
  return {entered, device.get()};
}

std::shared_ptr<Device>
findDevice(const std::optional<std::string> &target) try {
  return openDevice(std::nullopt, target);
} catch (const Error &) {
  return nullptr;
}

} // namespace heddle::runtime
