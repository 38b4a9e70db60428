// Barriers, ids and the calling convention.

#include "gpu/amd/MatrixCores.h"
#include "gpu/amd/Models.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::amd {

/// RDNA4 splits the barrier in two, and gives the workgroup's this id.
static constexpr int kWorkgroupBarrier = -1;

/// s_waitcnt's operand with lgkmcnt at 0, and the other counts at their
/// largest.
static constexpr int kCdnaLdsIdle = 0xc07f, kRdna3LdsIdle = 0xfc07;

/// A release fence implies this wait, but LLVM 22 drops an implied wait at the
/// head of a loop when nothing is in flight on the way in, though something is
/// from the turn before. It keeps one that is asked for.
static void waitForLds(ThreadBuilder &b) {
  Family family = getFamily(b.getTarget());
  if (family == Family::RDNA4)
    ROCDL::WaitDscntOp::create(b, /*count=*/0);
  else
    ROCDL::SWaitcntOp::create(b, family == Family::RDNA3 ? kRdna3LdsIdle
                                                         : kCdnaLdsIdle);
}

/// The fences order LDS alone, so loads from global memory stay in flight
/// (LLVM's AMDGPU guide, "Fence and Address Spaces").
static void lowerBarrier(BarrierOp op) {
  ThreadBuilder b(op);
  auto fence = [&](LLVM::AtomicOrdering ordering) {
    LLVM::FenceOp::create(b, ordering, "workgroup")
        ->setDiscardableAttr(
            LLVM::LLVMDialect::getMmraAttrName(),
            b.getAttr<LLVM::MMRATagAttr>("amdgpu-synchronize-as", "local"));
  };
  // Or the scheduler hoists the first uses of those loads, and the wait with
  // them.
  ROCDL::SchedBarrier::create(b, /*mask=*/0);
  fence(LLVM::AtomicOrdering::release);
  waitForLds(b);
  if (getFamily(b.getTarget()) == Family::RDNA4) {
    ROCDL::BarrierSignalOp::create(b, kWorkgroupBarrier);
    ROCDL::BarrierWaitOp::create(b, kWorkgroupBarrier);
  } else {
    ROCDL::SBarrierOp::create(b);
  }
  fence(LLVM::AtomicOrdering::acquire);
  op.erase();
}

/// No register holds the size of the grid. The kernel computes it as the
/// launcher does, and so needs none of the runtime's hidden arguments.
static void lowerGridSize(gpu::GridDimOp op) {
  ThreadBuilder b(op);
  ArrayRef<AffineExpr> limits = b.getKernel().getClusters().getResults();
  Value size = b.apply(limits.front());
  for (AffineExpr limit : limits.drop_front())
    size = arith::MinSIOp::create(b, size, b.apply(limit));
  op.replaceAllUsesWith(size);
  op.erase();
}

/// ds_bpermute takes four times the number of the lane to read.
static void lowerShuffle(gpu::ShuffleOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto i32 = [&](int64_t value) {
    return arith::ConstantIntOp::create(b, value, /*width=*/32);
  };
  Value lane = arith::RemUIOp::create(
      b, ROCDL::ThreadIdXOp::create(b, b.getI32Type()), op.getWidth());
  Value address = arith::MulIOp::create(
      b, arith::XOrIOp::create(b, lane, op.getOffset()), i32(4));
  op.getShuffleResult().replaceAllUsesWith(
      ROCDL::DsBpermuteOp::create(b, b.getI32Type(), address, op.getValue()));
  op.erase();
}

/// Reads an id once, at the top.
template <typename Id, typename Register>
static void lowerId(LLVM::LLVMFuncOp function) {
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  Value id = arith::IndexCastUIOp::create(b, b.getIndexType(),
                                          Register::create(b, b.getI32Type()));
  for (Id op : collect<Id>(function)) {
    op.replaceAllUsesWith(id);
    op.erase();
  }
}

namespace {

struct Model : Platform::ExternalModel<Model, AmdAttr> {
  llvm::Expected<RolePlan> planRoles(Attribute, int64_t,
                                     const Target &target) const {
    return refuse("{0} has no copy engine for a producer to drive; "
                  "transform.heddle.pipeline overlaps its copies without one",
                  target.name);
  }

  void lowerBlockOps(Attribute, KernelOp kernel) const {
    llvm::for_each(collect<BarrierOp>(kernel), lowerBarrier);
    llvm::for_each(collect<gpu::GridDimOp>(kernel), lowerGridSize);
  }

  /// V_PERM_B32. A selector has a byte for each byte of the result.
  Value pickFields(Attribute, ThreadBuilder &b, ValueRange words,
                   ValueRange bytes, Value mask, Value flip) const {
    Value selector = arith::OrIOp::create(
        b, arith::OrIOp::create(b, bytes[0], b.i32(0x40000)),
        arith::ShLIOp::create(b, bytes[1], b.i32(16)));
    Value both = LLVM::CallIntrinsicOp::create(
                     b, b.getI32Type(), b.getStringAttr("llvm.amdgcn.perm"),
                     ValueRange{words[1], words[0], selector})
                     .getResult(0);
    return arith::XOrIOp::create(b, arith::AndIOp::create(b, both, mask), flip);
  }

  void finishKernel(Attribute, LLVM::LLVMFuncOp function,
                    LaunchAttr launch) const {
    Builder b(function.getContext());
    auto *rocdl = b.getContext()->getLoadedDialect<ROCDL::ROCDLDialect>();
    rocdl->getKernelAttrHelper().setAttr(function, b.getUnitAttr());
    rocdl->getFlatWorkGroupSizeAttrHelper().setAttr(
        function,
        b.getStringAttr(llvm::formatv("{0},{0}", launch.getThreads())));
    rocdl->getReqdWorkGroupSizeAttrHelper().setAttr(
        function, b.getDenseI32ArrayAttr({int32_t(launch.getThreads()), 1, 1}));
    llvm::for_each(collect<gpu::ShuffleOp>(function), lowerShuffle);
    lowerId<gpu::ThreadIdOp, ROCDL::ThreadIdXOp>(function);
    lowerId<gpu::BlockIdOp, ROCDL::BlockIdXOp>(function);
    lowerFloatOps(function);
  }

  FailureOr<GeneratedCode> generateCode(Attribute, ModuleOp threads,
                                        const Target &target,
                                        CodeLevel level) const {
    return generateHsaco(threads, target, level);
  }
};

} // namespace

void attachPlatform(MLIRContext &context) {
  AmdAttr::attachInterface<Model>(context);
}

} // namespace heddle::amd
