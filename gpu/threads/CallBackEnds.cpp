#include "gpu/threads/Passes.h"
#include "gpu/threads/ThreadBuilder.h"

using namespace mlir;

namespace heddle::tile {

LogicalResult lowerProducts(KernelOp kernel, const Target &) {
  for (MmaOp mma : collect<MmaOp>(kernel)) {
    ThreadBuilder b(mma);
    SmallVector<Value> accumulator = b.unpack(mma.getAccumulator());
    cast<MatrixInstruction>(mma.getChoiceAttr().getInstruction())
        .emitMma(b, mma, accumulator);
    b.replace(mma, accumulator);
  }
  for (MmaWaitOp wait : collect<MmaWaitOp>(kernel)) {
    ThreadBuilder b(wait);
    SmallVector<Value> accumulator = b.unpack(wait.getAccumulator());
    cast<MatrixInstruction>(wait.getInstruction())
        .emitWait(b, wait, accumulator);
    b.replace(wait, accumulator);
  }
  if (auto rings = kernel.getOps<SumsOp>(); !rings.empty())
    cast<MatrixInstruction>((*rings.begin()).getInstruction())
        .lowerSums(kernel);
  return success();
}

LogicalResult lowerCopies(KernelOp kernel, const Target &) {
  SetVector<Attribute> engines;
  kernel.walk([&](RingOp ring) { engines.insert(ring.getEngine()); });
  kernel.walk([&](CopyWaitOp wait) { engines.insert(wait.getEngine()); });
  for (Attribute engine : engines)
    if (failed(cast<CopyEngine>(engine).lowerCopies(kernel)))
      return failure();
  return success();
}

LogicalResult lowerBlockOps(KernelOp kernel, const Target &target) {
  llvm::Expected<Platform> platform = getPlatform(kernel.getContext(), target);
  if (failed(report(kernel.getLoc(), platform.takeError())))
    return failure();
  platform->lowerBlockOps(kernel);
  return success();
}

} // namespace heddle::tile
