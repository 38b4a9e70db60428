#include "gpu/amd/MatrixCores.h"
#include "gpu/amd/Models.h"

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
static void lower(BarrierOp op, StringRef scope) {
  ThreadBuilder b(op);
  auto fence = [&](LLVM::AtomicOrdering ordering) {
    LLVM::FenceOp::create(b, ordering, scope)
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

void lowerBarriers(KernelOp kernel) {
  // A fence for the workgroup would wait for every direct load. One for the
  // wave only keeps LLVM from moving accesses.
  StringRef scope = collect<ROCDL::RawPtrBufferLoadLdsOp>(kernel).empty()
                        ? "workgroup"
                        : "wavefront";
  for (BarrierOp op : collect<BarrierOp>(kernel))
    lower(op, scope);
}

} // namespace heddle::amd
