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
  llvm::Expected<Platform> platform = getModel<Platform>(
      target.vendor == Vendor::NVIDIA ? Attribute(NvidiaAttr::get(context))
                                      : AmdAttr::get(context));
  if (!platform)
    return refuse("{0} is missing: {1}", target.name,
                  toString(platform.takeError()));
  return platform;
}

bool hasAsynchronousInstruction(MmaOp op) {
  MmaChoiceAttr choice = op.getChoiceAttr();
  return !usesFma(choice) &&
         cast<MatrixInstruction>(choice.getInstruction()).isAsynchronous();
}

MmaShape getMmaShape(MmaOp op) {
  Coord a = getTileShape(op.getA());
  return {a[kRows],
          getTileShape(op.getB())[kColumns],
          a[kColumns],
          getElementTypeOrSelf(op.getA()),
          getElementTypeOrSelf(op.getB()),
          getElementTypeOrSelf(op.getType())};
}

bool isBulk(Attribute engine) {
  return !isa<VectorAttr>(engine) && cast<CopyEngine>(engine).isBulk();
}

} // namespace heddle::tile
