#include "gpu/ir/Hardware.h"

#include "gpu/ir/Interfaces.cpp.inc"

using namespace mlir;

namespace heddle::tile {

StringRef getHardwareName(Attribute hardware) {
  return hardware.getAbstractAttribute().getName().split('.').second;
}

llvm::Expected<Platform> getPlatform(MLIRContext *context,
                                     const Target &target) {
  context->loadDialect<TileDialect>();
  if (target.vendor != Vendor::NVIDIA)
    return refuse("this build of Heddle lacks the back end for {0}",
                  target.name);
  return getModel<Platform>(NvidiaAttr::get(context));
}

bool hasAsynchronousInstruction(MmaOp op) {
  Attribute instruction = op.getChoiceAttr().getInstruction();
  return !isa<FmaAttr>(instruction) &&
         cast<MatrixInstruction>(instruction).isAsynchronous();
}

} // namespace heddle::tile
