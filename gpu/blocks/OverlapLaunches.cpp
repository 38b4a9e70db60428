// A kernel may be launched while the one before it still runs. It sets up its
// rings meanwhile, and waits before it touches global memory.

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/Passes.h"

using namespace mlir;

namespace heddle::tile {

LogicalResult overlapLaunches(ModuleOp module, const Target &target) {
  OverlapChoiceAttr choice;
  for (KernelOp kernel : module.getOps<KernelOp>())
    if (auto found = takeChoice<OverlapChoiceAttr>(kernel))
      choice = found;
  if (!choice)
    return success();
  if (failed(report(choice.getStep(), checkOverlap(target))))
    return failure();
  for (KernelOp kernel : module.getOps<KernelOp>()) {
    OpBuilder b(&*getFirstWorkingOp(kernel));
    AwaitLaunchOp::create(b, choice.getStep());
    kernel.setOverlaps(true);
  }
  return success();
}

} // namespace heddle::tile
