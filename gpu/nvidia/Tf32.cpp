#include "gpu/nvidia/Tf32.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::nvidia {

Value roundToTf32(ThreadBuilder &b, Value bits) {
  // Ties to even is one instruction from sm_90 on, and missing before.
  return NVVM::ConvertFloatToTF32Op::create(
      b, b.getI32Type(), arith::BitcastOp::create(b, b.getF32Type(), bits),
      b.getTarget().generation >= 90 ? NVVM::FPRoundingMode::RN
                                     : NVVM::FPRoundingMode::RNA);
}

/// Several products may read one buffer.
static bool isRounded(Value tile) {
  auto map = tile.getDefiningOp<MapOp>();
  return map && !map.getOps<NVVM::ConvertFloatToTF32Op>().empty();
}

void roundWrittenOperands(Value lhs, Value rhs) {
  if (!getElementTypeOrSelf(lhs).isF32())
    return;
  for (StoreOp write : collectShared<StoreOp>(
           rhs.getDefiningOp()->getParentOfType<KernelOp>())) {
    Value tile = write.getValue();
    AllocOp buffer = getBuffer(write.getPlace());
    if ((buffer != getBuffer(lhs) && buffer != getBuffer(rhs)) ||
        isRounded(tile))
      continue;
    ThreadBuilder b(write);
    auto body = [&](ValueRange, ValueRange x) -> SmallVector<Value> {
      Value bits = arith::BitcastOp::create(b, b.getI32Type(), x[0]);
      return {
          arith::BitcastOp::create(b, b.getF32Type(), roundToTf32(b, bits))};
    };
    write.getValueMutable().set(
        MapOp::create(b, tile.getType(), ValueRange(tile), body).getResult(0));
  }
}

bool hasTf32MmaSync(KernelOp kernel) {
  return llvm::any_of(collect<NVVM::MmaOp>(kernel), [](NVVM::MmaOp op) {
    return op.getMultiplicandAPtxType() == NVVM::MMATypes::tf32;
  });
}

bool readsTf32FromShared(KernelOp kernel) {
  return llvm::any_of(collect<Operation *>(kernel), [](Operation *op) {
    auto wgmma = dyn_cast<NVVM::WgmmaMmaAsyncOp>(op);
    auto tcgen05 = dyn_cast<NVVM::Tcgen05MMAOp>(op);
    return (wgmma && wgmma.getTypeA() == NVVM::WGMMATypes::tf32) ||
           (tcgen05 && tcgen05.getKind() == NVVM::Tcgen05MMAKind::TF32);
  });
}

} // namespace heddle::nvidia
