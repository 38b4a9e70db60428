#include "gpu/nvidia/TensorMemory.h"

#include "gpu/analysis/Limits.h"
#include "gpu/nvidia/MbarrierRing.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::nvidia {

using NVVM::Tcgen05FenceKind;

/// An address is `lane << 16 | column`.
static constexpr int64_t kLaneStep = 1 << 16;
static constexpr int64_t kFewestColumns = 32;
/// A load of the shape 16x256b gives a thread 4 registers for each 8 columns,
/// and at most 128.
static constexpr int64_t kLongestLoad = 256;

Digits getBands(int64_t rows) {
  if (rows < TensorColumns::kLanes)
    return {};
  return {{2, kRows, kBandRows},
          {rows / TensorColumns::kLanes, kRows, TensorColumns::kLanes}};
}

Value locate(ThreadBuilder &b, Value address, int64_t column, int64_t lane) {
  return LLVM::IntToPtrOp::create(
      b,
      b.getType<LLVM::LLVMPointerType>(unsigned(NVVM::NVVMMemorySpace::Tensor)),
      b.createOrFold<arith::AddIOp>(address, b.i32(lane * kLaneStep + column)));
}

Value getOwnQuarter(ThreadBuilder &b, Value address) {
  return arith::AddIOp::create(
      b, address,
      b.i32(b.apply(b.dim(0) % kQuarters * kWarpSize * kLaneStep,
                    b.getWarpId())));
}

void asIssuer(ThreadBuilder &b, function_ref<void()> body) {
  if (getRole(b.getInsertionBlock()) == Role::Issuer)
    return body();
  inOneThread(b, b.isEqual(b.getWarpId(), 0), body);
}

static void collectSum(ThreadBuilder &b, CollectOp op, Value address) {
  Layout layout = getLayout(op.getType());
  Coord shape = layout.getShape();
  auto getOffset = [&](auto row, auto column, auto divide) {
    return row % kWarpSize * kLaneStep +
           divide(row, TensorColumns::kLanes) * shape[kColumns] + column;
  };
  // Of the first four warps, none starts at a later band or column.
  AffineExpr first = b.dim(0).floorDiv(kQuarters) * kWarpgroupSize;
  AffineExpr own =
      getOffset(layout.getThreadOrigin(first, kRows),
                layout.getThreadOrigin(first, kColumns),
                [](AffineExpr x, int64_t y) { return x.floorDiv(y); });
  address = arith::AddIOp::create(b, getOwnQuarter(b, address),
                                  b.i32(b.apply(own, b.getWarpId())));

  NVVM::Tcgen05FenceOp::create(b, Tcgen05FenceKind::AFTER_THREAD_SYNC);
  SmallVector<Value> loads;
  int64_t end =
      layout.getElementOffset(layout.getElementCount() - 1)[kColumns] / 8 * 8 +
      8;
  for (int64_t i = 0, columns = 0; i < layout.getElementCount();
       i += columns / 2) {
    auto [row, column] = layout.getElementOffset(i);
    columns = std::min(int64_t(llvm::bit_floor(uint64_t(end - column))),
                       kLongestLoad);
    loads.push_back(NVVM::Tcgen05LdOp::create(
        b, b.getRunType(b.getI32Type(), columns / 2), /*pack=*/false,
        NVVM::Tcgen05LdStShape::SHAPE_16X256B,
        locate(b, address, getOffset(row, column, std::divides<>())), Value()));
  }
  NVVM::Tcgen05WaitOp::create(b, NVVM::Tcgen05WaitKind::LOAD);
  NVVM::Tcgen05FenceOp::create(b, Tcgen05FenceKind::BEFORE_THREAD_SYNC);
  SmallVector<Value> elements;
  for (Value load : loads)
    elements.append(b.splitRun(load, op.getType().getElementType()));
  op.replaceAllUsesWith(b.pack(op.getType(), elements));
}

/// In a pair, the leader fills both blocks' slots, and so both release to it.
static void lowerRing(SumsOp ring, Value base, IssueFn issue) {
  ThreadBuilder top(ring);
  Mbarriers barriers(ring);
  RingCursor filled(top, barriers.slots), committed(top, barriers.slots),
      awaited(top, barriers.slots), released(top, barriers.slots);
  bool isPair = top.getKernel().getPairs();
  for (Operation *op : llvm::make_early_inc_range(ring->getUsers())) {
    ThreadBuilder b(op);
    auto getAddress = [&](auto access) -> Value {
      AffineExpr column = b.dim(0) * int64_t(ring.getColumns()) +
                          int64_t(ring.getFirstColumn() + access.getColumn());
      return arith::AddIOp::create(b, base,
                                   b.i32(b.apply(column, access.getSlot())));
    };
    TypeSwitch<Operation *>(op)
        .Case([&](AcquireOp op) {
          RingCursor::Position at = filled.take(b);
          barriers.waitUntilEmpty(b, at);
          op.replaceAllUsesWith(at.slot);
        })
        .Case([&](IssueOp op) { issue(b, op, getAddress(op)); })
        .Case([&](CommitOp) {
          Value slot = committed.take(b).slot;
          asIssuer(b, [&] {
            arriveAfterProducts(b, barriers.getFull(b, slot), isPair ? 2 : 1);
          });
        })
        .Case([&](AwaitOp op) {
          RingCursor::Position at = awaited.take(b);
          barriers.waitUntilFull(b, at);
          op.replaceAllUsesWith(at.slot);
        })
        .Case([&](CollectOp op) { collectSum(b, op, getAddress(op)); })
        .Case([&](ReleaseOp) {
          Value barrier = barriers.getEmpty(b, released.take(b).slot);
          NVVM::SyncWarpOp::create(b, b.i32(-1));
          inOneThread(b, Value(), [&] {
            arrive(b, barrier, isPair ? b.index(0) : Value());
          });
        });
    op->erase();
  }
  ring.erase();
}

static void synchronizeProducts(ThreadBuilder &b) {
  NVVM::Tcgen05FenceOp::create(b, Tcgen05FenceKind::BEFORE_THREAD_SYNC);
  synchronizeCluster(b);
  NVVM::Tcgen05FenceOp::create(b, Tcgen05FenceKind::AFTER_THREAD_SYNC);
}

void lowerTensorMemory(KernelOp kernel, IssueFn issue) {
  auto rings = llvm::to_vector(kernel.getOps<SumsOp>());
  SumsOp last = rings.back();
  auto used =
      int64_t(last.getFirstColumn() + last.getSlots() * last.getColumns());
  int64_t columns = std::max(int64_t(llvm::PowerOf2Ceil(used)), kFewestColumns);
  NVVM::CTAGroupKind group = getCtaGroup(kernel);

  ThreadBuilder b(rings.front());
  // The address is written to the room after the last ring's barriers.
  Value place = Mbarriers(last).getEmpty(b, b.index(int64_t(last.getSlots())));
  // Both blocks of a pair must have started.
  if (kernel.getPairs())
    synchronizeCluster(b);
  b.when(b.isEqual(b.getWarpId(), 0), [&] {
    NVVM::Tcgen05AllocOp::create(b, place, b.i32(columns), group);
    NVVM::Tcgen05RelinquishAllocPermitOp::create(b, group);
  });
  for (SumsOp ring : rings)
    Mbarriers(ring).initialize(b, int64_t(kernel.getThreads()) / kWarpSize *
                                      (kernel.getPairs() ? 2 : 1));
  synchronizeProducts(b);
  Value base = LLVM::LoadOp::create(b, b.getI32Type(), place);
  for (SumsOp ring : rings)
    lowerRing(ring, base, issue);

  b.setInsertionPointToEnd(kernel.getBody());
  synchronizeProducts(b);
  b.when(b.isEqual(b.getWarpId(), 0), [&] {
    NVVM::Tcgen05DeallocOp::create(b, locate(b, base, 0), b.i32(columns),
                                   group);
  });
}

} // namespace heddle::nvidia
