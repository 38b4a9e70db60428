#include "gpu/Target.h"

using namespace mlir;

namespace heddle {

// CUDA C++ Programming Guide, "Technical Specifications per Compute
// Capability". The cluster size is the portable one.
static constexpr Target kTargets[] = {
    // name, vendor, generation, warp, shared bytes, threads, registers (2),
    // cluster
    {"sm_90a", Vendor::NVIDIA, 90, 32, 232448, 1024, 255, 65536, 8},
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
