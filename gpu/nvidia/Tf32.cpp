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

void roundWrittenOperands(MmaOp op) {
  if (!getMmaShape(op).a.isF32())
    return;
  for (StoreOp write :
       collectShared<StoreOp>(op->getParentOfType<KernelOp>())) {
    Value tile = write.getValue();
    AllocOp buffer = getBuffer(write.getPlace());
    if ((buffer != getBuffer(op.getA()) && buffer != getBuffer(op.getB())) ||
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

bool hasTf32Wgmma(KernelOp kernel) {
  return llvm::any_of(collect<NVVM::WgmmaMmaAsyncOp>(kernel), [](auto op) {
    return op.getTypeA() == NVVM::WGMMATypes::tf32;
  });
}

} // namespace heddle::nvidia
