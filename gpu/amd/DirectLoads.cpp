// Buffer loads that go straight to LDS, 16 bytes for each lane (the CDNA4 ISA
// guide, "Memory Buffer Load to LDS").
//
// A wave's lanes write side by side, whatever they read. So the swizzle is
// applied to the global address: the lane that writes chunk `c` of a slot reads
// the elements that belong there. An offset past the buffer's end gives zeros.
// Loads complete in order, and a wave can wait for all of its own but the
// newest few.

#include "gpu/amd/MatrixCores.h"
#include "gpu/amd/Models.h"
#include "gpu/threads/GlobalTile.h"
#include "gpu/threads/RingCursor.h"
#include "gpu/threads/ThreadRing.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::amd {

static constexpr int64_t kMostRuns = 1024;
/// An instruction's own offset moves both addresses. Loads that differ in it
/// share one write of M0.
static constexpr int64_t kImmediateRange = 4096;
/// One more means no wait.
static constexpr int64_t kMostPending = 62;

static ArrayAttr getScope(MLIRContext *context, StringRef name) {
  Builder b(context);
  auto domain = b.getAttr<LLVM::AliasScopeDomainAttr>(b.getStringAttr("rings"),
                                                      StringAttr());
  return b.getArrayAttr(b.getAttr<LLVM::AliasScopeAttr>(b.getStringAttr(name),
                                                        domain, StringAttr()));
}

void markAsOrdered(LLVM::AliasAnalysisOpInterface read, Value slot) {
  if (!getRing(slot))
    return;
  read.setAliasScopes(getScope(slot.getContext(), "reads"));
  read.setNoAliasScopes(getScope(slot.getContext(), "copies"));
}

/// Returns how many loads each wave makes at least.
static FailureOr<int64_t> lower(CopyOp op) {
  ThreadBuilder b(op);
  SharedLayout shared = getSharedLayout(op.getTo());
  ViewAttr view = op.getWindow().getView();
  int64_t lanes = b.getTarget().warpSize,
          chunks = shared.getRuns() * shared.getRunBytes() / kChunkBytes;
  if (shared.getRunBytes() % kChunkBytes ||
      shared.getRuns() % SharedLayout::kPeriodRuns || chunks % lanes ||
      shared.getRuns() > kMostRuns)
    return report(op.getChoice().getStep(),
                  refuse("direct needs a tile of whole KiB, and of at most {0} "
                         "rows in memory, but this has {1} of {2} "
                         "bytes; use vector",
                         kMostRuns, shared.getRuns(), shared.getRunBytes()));

  Value buffer = makeBuffer(b, op.getWindow(), kImmediateRange);
  Value slot =
      b.getSlotPointer(op.getSlot().getBuffer(), op.getSlot().getIndex());
  auto threads = int64_t(b.getKernel().getThreads());
  int64_t whole = chunks / threads, piece = lanes * kChunkBytes;
  for (int64_t first = 0; first < chunks; first += threads) {
    // A wave's pieces lie side by side, but for one of a last turn that not
    // every wave has.
    bool isLast = first + threads > chunks;
    int64_t stride = isLast ? piece : whole * piece,
            start = isLast ? first * kChunkBytes : first / threads * piece;
    int64_t immediate = isLast ? 0 : start % kImmediateRange;
    Value byte = b.apply(b.dim(0).floorDiv(lanes) * stride + start +
                             b.dim(0) % lanes * kChunkBytes,
                         b.getThreadId());
    Value line =
        arith::ShRUIOp::create(b, byte, b.index(SharedLayout::kSwizzleShift));
    byte = arith::XOrIOp::create(
        b, byte,
        arith::AndIOp::create(b, line, b.index(shared.getSwizzleMask())));
    std::array<AffineExpr, 2> at;
    at[1 - shared.minor] =
        (b.dim(0) % shared.getPanelBytes()).floorDiv(shared.getPitch());
    at[shared.minor] =
        b.dim(0).floorDiv(shared.getPanelBytes()) * shared.getPanelLength() +
        (b.dim(0) % shared.getPitch()).floorDiv(shared.elementBytes);
    Value offset = b.i32(b.apply((at[kRows] * view.getTileStride(kRows) +
                                  at[kColumns] * view.getTileStride(kColumns)) *
                                         shared.elementBytes +
                                     (kImmediateRange - immediate),
                                 byte));
    if (Value inside = GlobalTile(b, op.getWindow(),
                                  Position{b.apply(at[kRows], byte),
                                           b.apply(at[kColumns], byte)})
                           .isInside({0, 0}))
      offset = arith::SelectOp::create(b, inside, offset, b.i32(kMaskedOffset));

    Value to = b.advance(
        slot, b.getI8Type(),
        b.apply(b.dim(0) * stride + (start - immediate), b.getWarpId()));
    b.when(isLast ? b.isLess(b.getWarpId(), b.index((chunks - first) / lanes))
                  : Value(),
           [&] {
             Value zero = b.i32(0);
             ROCDL::RawPtrBufferLoadLdsOp::create(
                 b, buffer, to, b.i32(kChunkBytes), offset, zero,
                 b.i32(immediate), zero, getScope(b.getContext(), "copies"),
                 nullptr, nullptr);
           });
  }
  op.erase();
  return whole;
}

/// s_waitcnt with vmcnt at `pending`, which has its bits in two places.
static void waitForLoads(OpBuilder &b, Location loc, int64_t pending) {
  constexpr int64_t kOtherCounts = 0xf70;
  pending = std::min(pending, kMostPending);
  ROCDL::SWaitcntOp::create(b, loc,
                            (pending & 15) | pending >> 4 << 14 | kOtherCounts);
}

/// `loads` is of one slot.
static void lower(RingOp ring, int64_t loads) {
  ThreadBuilder top(ring);
  int64_t slots = ring.getSlots();
  RingCursor filled(top, slots), awaited(top, slots);
  lowerAcquires(ring, filled);
  for (AwaitOp op : getUsers<AwaitOp>(ring)) {
    ThreadBuilder b(op);
    if (slots > 2) {
      // Of the other slots, one is yet to be filled again. Near the end of K,
      // more are.
      Value ahead = b.apply((b.dim(0) - b.dim(1) + slots) % slots,
                            {filled.peek(b), awaited.peek(b)});
      auto branch = scf::IfOp::create(b, b.isEqual(ahead, slots - 1),
                                      /*withElseRegion=*/true);
      OpBuilder steady = branch.getThenBodyBuilder(),
                draining = branch.getElseBodyBuilder();
      waitForLoads(steady, op.getLoc(), (slots - 2) * loads);
      waitForLoads(draining, op.getLoc(), 0);
    } else {
      waitForLoads(b, op.getLoc(), 0);
    }
    BarrierOp::create(b);
    op.replaceAllUsesWith(awaited.take(b).slot);
    op.erase();
  }
  for (Operation *op : llvm::make_early_inc_range(ring->getUsers()))
    op->erase();
  ring.erase();
}

namespace {

struct Model : CopyEngine::ExternalModel<Model, DirectAttr> {
  llvm::Error checkTarget(Attribute, const Target &target) const {
    if (target.vendor == Vendor::AMD && getFamily(target) == Family::CDNA4)
      return llvm::Error::success();
    return refuse("{0} has no direct loads of 16 bytes; use {1}", target.name,
                  target.vendor == Vendor::AMD ? "vector" : "cp_async");
  }

  /// A chunk is wholly inside the view or outside it, and a tile's offsets have
  /// 31 bits.
  bool canAccess(Attribute, ViewAttr view) const {
    int minor = view.getMinorDim();
    int64_t run = kChunkBytes / getElementBytes(view.getElementType());
    return fitsBuffer(view, {kMostRuns, kMostRuns}) &&
           view.getRunAlignment() == run &&
           isMultiple(view.getTileSize(minor), run);
  }

  /// A repacked copy would still end inside a chunk.
  bool wantsRepacking(Attribute) const { return false; }

  bool isBulk(Attribute) const { return false; }

  int64_t getRingBytes(Attribute, int64_t) const { return 0; }

  LogicalResult lowerCopies(Attribute engine, KernelOp kernel) const {
    DenseMap<Value, int64_t> loads;
    for (CopyOp op : collect<CopyOp>(kernel)) {
      if (op.getChoice().getEngine() != engine)
        continue;
      Value buffer = getBuffer(op.getTo());
      FailureOr<int64_t> count = lower(op);
      if (failed(count))
        return failure();
      loads[buffer] = *count;
    }
    for (RingOp ring : collect<RingOp>(kernel))
      lower(ring, llvm::sum_of(llvm::map_range(
                                   ring.getBuffers(),
                                   [&](Value buffer) { return loads[buffer]; }),
                               int64_t{0}));
    return success();
  }
};

} // namespace

void attachDirectLoads(MLIRContext &context) {
  DirectAttr::attachInterface<Model>(context);
}

} // namespace heddle::amd
