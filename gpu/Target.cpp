#include "gpu/Target.h"

using namespace mlir;

namespace heddle {

ArrayRef<Target> Target::getAll() {
  static const auto all =
      llvm::map_to_vector(kTargets, [](const TargetFacts &facts) {
        return Target{facts.limits, facts.name};
      });
  return all;
}

const Target *Target::lookup(StringRef name) {
  if (name == "sm_90")
    name = "sm_90a";
  if (name == "sm_100")
    name = "sm_100a";
  for (const Target &target : getAll())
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
