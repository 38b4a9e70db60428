#include "gpu/nvidia/MbarrierRing.h"

#include "gpu/threads/RingCursor.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::nvidia {

/// How long a waiting thread may sleep before it looks again.
static constexpr int64_t kSuspendNanoseconds = 10'000'000;

Value isIssuer(ThreadBuilder &b) {
  for (Region *region = b.getInsertionBlock()->getParent(); region;
       region = region->getParentRegion())
    if (auto roles = dyn_cast<RolesOp>(region->getParentOp()))
      return region == &roles.getProducer() ? Value()
                                            : b.isEqual(b.getThreadId(), 0);
  return b.isEqual(gpu::ThreadIdOp::create(b, gpu::Dimension::x), 0);
}

Value getFullBarrier(ThreadBuilder &b, RingOp ring, Value slot) {
  return b.getSharedPointer(
      b.apply(b.dim(0) * kMbarrierBytes + int64_t(ring.getOffset()), slot));
}

static Value getEmptyBarrier(ThreadBuilder &b, RingOp ring, Value slot) {
  return getFullBarrier(b, ring, b.apply(b.dim(0) + ring.getSlots(), slot));
}

Value pin(ThreadBuilder &b, Value address) {
  return LLVM::InlineAsmOp::create(
             b, address.getType(), address, "mov.b32 $0, $1;", "=r,r",
             /*has_side_effects=*/true, /*is_align_stack=*/false,
             LLVM::TailCallKind::None, nullptr, nullptr)
      .getRes();
}

Type getClusterPointerType(MLIRContext *context) {
  return LLVM::LLVMPointerType::get(
      context, unsigned(NVVM::NVVMMemorySpace::SharedCluster));
}

static void initialize(ThreadBuilder &b, RingOp ring) {
  KernelOp kernel = b.getKernel();
  auto releases =
      int64_t(kernel.getThreads() / kWarpSize * kernel.getClusterBlocks());
  b.when(isIssuer(b), [&] {
    for (int64_t i = 0; i < ring.getSlots(); ++i) {
      Value slot = b.index(i);
      NVVM::MBarrierInitOp::create(b, getFullBarrier(b, ring, slot), b.i32(1),
                                   Value());
      NVVM::MBarrierInitOp::create(b, getEmptyBarrier(b, ring, slot),
                                   b.i32(releases), Value());
    }
    NVVM::FenceMbarrierInitOp::create(b);
  });
  synchronizeCluster(b);
}

static void acquire(ThreadBuilder &b, RingOp ring, Value slot, Value lap) {
  int64_t bytes = 0;
  for (Value buffer : ring.getBuffers()) {
    SharedLayout layout = getSharedLayout(buffer);
    bytes += layout.getRuns() * layout.getRunBytes();
  }
  b.when(isIssuer(b), [&] {
    // This waits for the lap before, which a fresh barrier counts as complete.
    NVVM::MBarrierTryWaitParityOp::create(
        b, getEmptyBarrier(b, ring, slot),
        arith::XOrIOp::create(b, lap, b.i32(1)), b.i32(kSuspendNanoseconds));
    NVVM::MBarrierArriveExpectTxOp::create(
        b, b.getI64Type(), getFullBarrier(b, ring, slot), b.i32(bytes),
        NVVM::MemScopeKind::CTA, /*relaxed=*/false, Value());
  });
}

/// Lane `r` of each warp speaks for it to the block of rank `r`.
static void release(ThreadBuilder &b, RingOp ring, Value slot,
                    bool afterLoads) {
  auto blocks = int64_t(b.getKernel().getClusterBlocks());
  // An arrival can pass loads that are in flight, and the refill with it.
  if (afterLoads)
    fenceAsyncProxy(b);
  NVVM::SyncWarpOp::create(b, b.i32(-1));
  Value lane = b.apply(b.dim(0) % kWarpSize, b.getThreadId());
  // Outside a loop the slot is a constant, and the address would be a name.
  Value pinned =
      b.getInsertionBlock()->getParent()->getParentOfType<scf::ForOp>()
          ? Value()
          : pin(b, getEmptyBarrier(b, ring, slot));
  b.when(b.isLess(lane, b.index(blocks)), [&] {
    Value barrier = pinned ? pinned : getEmptyBarrier(b, ring, slot);
    if (blocks > 1)
      barrier = NVVM::MapaOp::create(b, getClusterPointerType(b.getContext()),
                                     barrier, b.i32(lane));
    NVVM::MBarrierArriveOp::create(b, blocks > 1 ? Type() : b.getI64Type(),
                                   barrier, Value(), NVVM::MemScopeKind::CTA);
  });
}

void lowerMbarrierRing(RingOp ring) {
  ThreadBuilder top(ring);
  RingCursor filled(top, ring), awaited(top, ring), released(top, ring);
  initialize(top, ring);

  for (Operation *op : llvm::make_early_inc_range(ring->getUsers())) {
    ThreadBuilder b(op);
    TypeSwitch<Operation *>(op)
        .Case([&](AcquireOp op) {
          auto [slot, lap] = filled.take(b);
          acquire(b, ring, slot, lap);
          op.replaceAllUsesWith(slot);
        })
        .Case([&](AwaitOp op) {
          auto [slot, lap] = awaited.take(b);
          NVVM::MBarrierTryWaitParityOp::create(
              b, getFullBarrier(b, ring, slot), lap,
              b.i32(kSuspendNanoseconds));
          op.replaceAllUsesWith(slot);
        })
        .Case([&](SkipOp op) {
          awaited.skip(b, op.getCount());
          released.skip(b, op.getCount());
        })
        .Case([&](ReleaseOp op) {
          release(b, ring, released.take(b).slot, op.getAfterLoads());
        });
    op->erase();
  }

  // No block may exit while another can still arrive at its barriers.
  if (top.getKernel().getClusterBlocks() > 1) {
    top.setInsertionPointToEnd(top.getKernel().getBody());
    synchronizeCluster(top);
  }
  ring.erase();
}

} // namespace heddle::nvidia
