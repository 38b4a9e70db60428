// A `vector` copy passes through a register tile whose runs are the widest
// aligned accesses to global memory.

#include "gpu/blocks/Passes.h"

using namespace mlir;

namespace heddle::tile {

template <typename CopyOp>
static Type getCarrierType(KernelOp kernel, CopyOp copy) {
  ViewAttr view = copy.getView();
  return getRegisterType(
      spreadOverThreads(kernel, getTileShape(copy.getBuffer()),
                        view.getMinorDim(), view.getRunAlignment()),
      view.getElementType());
}

LogicalResult expandVectorCopies(KernelOp kernel, const Target &) {
  for (CopyInOp copy : collect<CopyInOp>(kernel)) {
    if (isAsynchronous(copy.getChoice()))
      continue;
    ImplicitLocOpBuilder b(copy.getLoc(), copy);
    Value tile = LoadOp::create(b, getCarrierType(kernel, copy), copy.getView(),
                                copy.getOrigin(), copy.getInBounds());
    WriteOp::create(b, tile, copy.getBuffer(), copy.getSlot());
    copy.erase();
  }
  for (CopyOutOp copy : collect<CopyOutOp>(kernel)) {
    if (isAsynchronous(copy.getChoice()))
      continue;
    ImplicitLocOpBuilder b(copy.getLoc(), copy);
    Value zero = arith::ConstantIndexOp::create(b, 0);
    Value tile = ReadOp::create(b, getCarrierType(kernel, copy),
                                copy.getBuffer(), copy.getSlot(), zero, zero);
    StoreOp::create(b, copy.getView(), copy.getOrigin(), copy.getInBounds(),
                    tile);
    copy.erase();
  }
  return success();
}

} // namespace heddle::tile
