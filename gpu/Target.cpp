#include "gpu/Target.h"

using namespace mlir;

namespace heddle {

// CUDA C++ Programming Guide, "Technical Specifications per Compute
// Capability". The cluster size is the portable one. For AMD, ROCm's "GPU
// hardware specifications"; CDNA's registers include the accumulation
// registers.
static constexpr Target kTargets[] = {
    // name, vendor, generation, warp, shared bytes, threads, registers (2),
    // cluster
    {"sm_80", Vendor::NVIDIA, 80, 32, 166912, 1024, 255, 65536, 1},
    {"sm_86", Vendor::NVIDIA, 86, 32, 101376, 1024, 255, 65536, 1},
    {"sm_89", Vendor::NVIDIA, 89, 32, 101376, 1024, 255, 65536, 1},
    {"sm_90a", Vendor::NVIDIA, 90, 32, 232448, 1024, 255, 65536, 8},
    {"sm_120", Vendor::NVIDIA, 120, 32, 101376, 1024, 255, 65536, 1},
    {"gfx90a", Vendor::AMD, 910, 64, 65536, 1024, 512, 131072, 1},
    {"gfx942", Vendor::AMD, 942, 64, 65536, 1024, 512, 131072, 1},
    {"gfx950", Vendor::AMD, 950, 64, 163840, 1024, 512, 131072, 1},
    {"gfx1100", Vendor::AMD, 1100, 32, 65536, 1024, 256, 196608, 1},
    {"gfx1201", Vendor::AMD, 1201, 32, 65536, 1024, 256, 196608, 1},
};

ArrayRef<Target> Target::getAll() { return kTargets; }

const Target *Target::lookup(StringRef name) {
  if (name == "sm_90")
    name = "sm_90a";
  for (const Target &target : kTargets)
    if (target.name == name)
      return &target;
  return nullptr;
}

const Target *Target::of(Operation *op) {
  for (; op; op = op->getParentOp())
    if (auto name = op->getAttrOfType<StringAttr>(kAttrName))
      return lookup(name);
  return nullptr;
}

void Target::attachTo(ModuleOp payload) const {
  payload->setAttr(kAttrName, StringAttr::get(payload.getContext(), name));
}

} // namespace heddle
