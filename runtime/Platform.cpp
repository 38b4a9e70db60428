// Picks the platform, and opens its first GPU.

#include "runtime/Platform.h"

#include "runtime/Message.h"
#include "runtime/cuda/Cuda.h"
#include "runtime/hip/Hip.h"

namespace heddle::runtime {
namespace {

struct Platform {
  std::string_view name, vendor, targetPrefix;
  std::shared_ptr<Device> (*open)();
};

constexpr Platform kPlatforms[] = {
    {"cuda", "NVIDIA", "sm_", openCudaDevice},
    {"hip", "AMD", "gfx", openHipDevice},
};

} // namespace

std::shared_ptr<Device> openDevice(const std::optional<std::string> &platform,
                                   const std::optional<std::string> &target) {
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
      device = candidate.open();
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

std::shared_ptr<Device>
findDevice(const std::optional<std::string> &target) try {
  return openDevice(std::nullopt, target);
} catch (const Error &) {
  return nullptr;
}

} // namespace heddle::runtime
