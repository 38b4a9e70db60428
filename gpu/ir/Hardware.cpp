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

MmaShape MmaShape::asStored() const {
  MmaShape stored = *this;
  if (scale && a.isFloat(4)) {
    stored.k /= 2;
    stored.group /= 2;
  }
  return stored;
}

template <typename Op>
static MmaShape getShape(Op op, Type accumulator) {
  Coord a = getTileShape(op.getA());
  auto kernel = op->template getParentOfType<KernelOp>();
  MmaShape shape = {a[kRows],
                    getTileShape(op.getB())[kColumns] *
                        (kernel &&kernel.getPairs() ? 2 : 1),
                    a[kColumns],
                    getElementTypeOrSelf(op.getA()),
                    getElementTypeOrSelf(op.getB()),
                    accumulator};
  if (std::optional<Type> scale = op.getScaleType()) {
    shape.scale = *scale;
    shape.group = getMicroscalingGroup(*scale);
  }
  if (op.getPacked()) {
    shape.a = shape.b = Float4E2M1FNType::get(op.getContext());
    shape.k *= 2;
  }
  return shape;
}

MmaShape getMmaShape(MmaOp op) {
  return getShape(op, getElementTypeOrSelf(op.getType()));
}

MmaShape getMmaShape(IssueOp op) {
  Builder b(op);
  bool hasIntegers =
      op.getA().getType().getElementType().isInteger() && !op.getPacked();
  return getShape(op, hasIntegers ? Type(b.getI32Type()) : b.getF32Type());
}

bool isBulk(Attribute engine) {
  return !isa<VectorAttr>(engine) && cast<CopyEngine>(engine).isBulk();
}

} // namespace heddle::tile
