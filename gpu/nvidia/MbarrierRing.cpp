#include "gpu/nvidia/MbarrierRing.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::nvidia {

/// How long a waiting thread may sleep before it looks again.
static constexpr int64_t kSuspendNanoseconds = 10'000'000;

Value isIssuer(ThreadBuilder &b) {
  Role role = getRole(b.getInsertionBlock());
  if (role == Role::None)
    return b.isEqual(gpu::ThreadIdOp::create(b, gpu::Dimension::x), 0);
  return role == Role::Consumer ? b.isEqual(b.getThreadId(), 0) : Value();
}

Value isLeader(ThreadBuilder &b) {
  if (!b.getKernel().getPairs())
    return {};
  return b.isEqual(
      b.apply(b.dim(0) % 2,
              gpu::BlockIdOp::create(b, gpu::Dimension::x).getResult()),
      0);
}

Value Mbarriers::getFull(ThreadBuilder &b, Value slot) const {
  return b.getSharedPointer(b.apply(b.dim(0) * kMbarrierBytes + offset, slot));
}

Value Mbarriers::getEmpty(ThreadBuilder &b, Value slot) const {
  return getFull(b, b.apply(b.dim(0) + slots, slot));
}

void Mbarriers::initialize(ThreadBuilder &b, int64_t releases) const {
  b.when(isIssuer(b), [&] {
    for (int64_t i = 0; i < slots; ++i) {
      Value slot = b.index(i);
      NVVM::MBarrierInitOp::create(b, getFull(b, slot), b.i32(1), Value());
      NVVM::MBarrierInitOp::create(b, getEmpty(b, slot), b.i32(releases),
                                   Value());
    }
    NVVM::FenceMbarrierInitOp::create(b);
  });
}

void Mbarriers::waitUntilFull(ThreadBuilder &b, RingCursor::Position at) const {
  NVVM::MBarrierTryWaitParityOp::create(b, getFull(b, at.slot), at.lap,
                                        b.i32(kSuspendNanoseconds));
}

/// It waits for the lap before, which a fresh barrier counts as complete.
void Mbarriers::waitUntilEmpty(ThreadBuilder &b,
                               RingCursor::Position at) const {
  NVVM::MBarrierTryWaitParityOp::create(
      b, getEmpty(b, at.slot), arith::XOrIOp::create(b, at.lap, b.i32(1)),
      b.i32(kSuspendNanoseconds));
}

void arrive(ThreadBuilder &b, Value barrier, Value rank) {
  if (rank)
    barrier = NVVM::MapaOp::create(b, getClusterPointerType(b.getContext()),
                                   barrier, b.i32(rank));
  NVVM::MBarrierArriveOp::create(b, rank ? Type() : b.getI64Type(), barrier,
                                 Value(), NVVM::MemScopeKind::CTA);
}

NVVM::CTAGroupKind getCtaGroup(KernelOp kernel) {
  return kernel.getPairs() ? NVVM::CTAGroupKind::CTA_2
                           : NVVM::CTAGroupKind::CTA_1;
}

void arriveAfterProducts(ThreadBuilder &b, Value barrier, int64_t blocks) {
  Value mask = blocks > 1
                   ? arith::ConstantIntOp::create(
                         b, int64_t(llvm::maxUIntN(blocks)), /*width=*/16)
                   : Value();
  NVVM::Tcgen05CommitOp::create(b, barrier, mask, getCtaGroup(b.getKernel()));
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

static int64_t countReleases(RingOp ring) {
  auto kernel = ring->getParentOfType<KernelOp>();
  bool hasIssuer = llvm::any_of(ring->getUsers(), [](Operation *op) {
    return getRole(op->getBlock()) == Role::Issuer;
  });
  return kernel.getPairs()
             ? 1
             : int64_t((hasIssuer ? 1 : kernel.getThreads() / kWarpSize) *
                       kernel.getClusterBlocks());
}

static void acquire(ThreadBuilder &b, RingOp ring, RingCursor::Position at) {
  int64_t bytes = 0;
  for (Value buffer : ring.getBuffers()) {
    SharedLayout layout = getSharedLayout(buffer);
    bytes += layout.getRuns() * layout.getRunBytes() *
             (b.getKernel().getPairs() ? 2 : 1);
  }
  b.when(isIssuer(b), [&] {
    Mbarriers(ring).waitUntilEmpty(b, at);
    b.when(isLeader(b), [&] {
      NVVM::MBarrierArriveExpectTxOp::create(
          b, b.getI64Type(), Mbarriers(ring).getFull(b, at.slot), b.i32(bytes),
          NVVM::MemScopeKind::CTA, /*relaxed=*/false, Value());
    });
  });
}

/// Lane `r` of each warp speaks for it to the block of rank `r`.
static void release(ThreadBuilder &b, RingOp ring, Value slot,
                    bool afterLoads) {
  auto blocks = int64_t(b.getKernel().getClusterBlocks());
  if (getRole(b.getInsertionBlock()) == Role::Issuer)
    return arriveAfterProducts(b, Mbarriers(ring).getEmpty(b, slot), blocks);
  // An arrival can pass loads that are in flight, and the refill with it.
  if (afterLoads)
    fenceAsyncProxy(b);
  NVVM::SyncWarpOp::create(b, b.i32(-1));
  Value lane = b.apply(b.dim(0) % kWarpSize, b.getThreadId());
  // Outside a loop the slot is a constant, and the address would be a name.
  Value pinned =
      b.getInsertionBlock()->getParent()->getParentOfType<scf::ForOp>()
          ? Value()
          : pin(b, Mbarriers(ring).getEmpty(b, slot));
  b.when(b.isLess(lane, b.index(blocks)), [&] {
    arrive(b, pinned ? pinned : Mbarriers(ring).getEmpty(b, slot),
           blocks > 1 ? lane : Value());
  });
}

void lowerMbarrierRing(RingOp ring) {
  ThreadBuilder top(ring);
  int64_t slots = ring.getSlots();
  RingCursor filled(top, slots), awaited(top, slots), released(top, slots);
  Mbarriers(ring).initialize(top, countReleases(ring));
  synchronizeCluster(top);

  for (Operation *op : llvm::make_early_inc_range(ring->getUsers())) {
    ThreadBuilder b(op);
    TypeSwitch<Operation *>(op)
        .Case([&](AcquireOp op) {
          RingCursor::Position at = filled.take(b);
          acquire(b, ring, at);
          op.replaceAllUsesWith(at.slot);
        })
        .Case([&](AwaitOp op) {
          RingCursor::Position at = awaited.take(b);
          Mbarriers(ring).waitUntilFull(b, at);
          op.replaceAllUsesWith(at.slot);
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
