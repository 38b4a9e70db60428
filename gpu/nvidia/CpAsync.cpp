// cp.async: each thread has 4, 8 or 16 bytes copied to shared memory, of which
// any number at the end may be zeros instead (PTX ISA, "cp.async").
//
// A slot's copies are a group, and a thread can wait for all of its groups but
// the newest few. So with 3 slots, a step is:
//
//     wait for all but 1 group;  barrier;  copy k + 2;  commit;  mma k

#include "gpu/nvidia/Models.h"
#include "gpu/nvidia/Tf32.h"
#include "gpu/threads/GlobalTile.h"
#include "gpu/threads/RingCursor.h"
#include "gpu/threads/ThreadRing.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

using namespace mlir;
using namespace heddle::tile;

namespace heddle::nvidia {

static constexpr int64_t kMinCopyBytes = 4;

/// How many bytes of a run lie inside the view. Null if all do.
static Value getSourceBytes(ThreadBuilder &b, GlobalTile &tile, ViewAttr view,
                            Coord offset, int64_t length) {
  Value inside = tile.isInside(offset);
  if (!inside)
    return {};
  Value count = b.index(length);
  if (tile.getRunLength() < length)
    count = arith::MinSIOp::create(
        b, count, tile.getRemaining(offset, view.getMinorDim()));
  Value bytes = b.createOrFold<arith::MulIOp>(
      b.i32(count), b.i32(getElementBytes(view.getElementType())));
  return arith::SelectOp::create(b, inside, bytes, b.i32(0));
}

/// Which thread copies which elements of each buffer.
using Shares = DenseMap<Value, RankedTensorType>;

static LogicalResult lower(CopyOp op, Shares &shares) {
  ThreadBuilder b(op);
  ViewAttr view = op.getWindow().getView();
  SharedLayout shared = getSharedLayout(op.getTo());
  int64_t length = std::gcd(view.getRunAlignment(), shared.shape[shared.minor]);
  int64_t bytes = length * shared.elementBytes;
  if (bytes < kMinCopyBytes)
    return report(op.getChoice().getStep(),
                  refuse("cp_async needs a tile whose rows in memory are a "
                         "multiple of {0} bytes, but they are {1}; use vector",
                         kMinCopyBytes, shared.getRunBytes()));
  // Only whole chunks can bypass L1.
  auto cache = bytes == kChunkBytes ? NVVM::LoadCacheModifierKind::CG
                                    : NVVM::LoadCacheModifierKind::CA;
  Layout layout =
      spreadOverThreads(b.getKernel(), shared.shape, shared.minor, length);
  shares[getBuffer(op.getTo())] =
      getRegisterType(layout, view.getElementType());
  b.when(b.isFirstReplica(layout), [&] {
    GlobalTile tile(b, op.getWindow(), layout);
    Position origin = b.getOrigin(layout);
    for (int64_t i = 0; i < layout.getElementCount(); i += length) {
      Coord offset = layout.getElementOffset(i);
      Value to = b.getSharedAddress(op.getTo(), origin, offset);
      Value from = tile.getAddress(offset);
      NVVM::CpAsyncOp::create(b, to, from, uint32_t(bytes), cache,
                              getSourceBytes(b, tile, view, offset, length));
    }
  });
  op.erase();
  return success();
}

/// A thread may use its own copies as soon as it has waited for them.
static void roundInPlace(ThreadBuilder &b, Value slot, const Layout &layout) {
  SharedLayout shared = getSharedLayout(slot);
  int64_t length = std::gcd(layout.getRunLength(shared.minor),
                            kChunkBytes / shared.elementBytes);
  int64_t bytes = length * shared.elementBytes;
  Type i32 = b.getI32Type();
  b.when(b.isFirstReplica(layout), [&] {
    Position origin = b.getOrigin(layout);
    for (int64_t i = 0; i < layout.getElementCount(); i += length) {
      Value address =
          b.getSharedAddress(slot, origin, layout.getElementOffset(i));
      SmallVector<Value> run = b.splitRun(
          LLVM::LoadOp::create(b, b.getRunType(i32, length), address, bytes),
          i32);
      for (Value &bits : run)
        bits = roundToTf32(b, bits);
      LLVM::StoreOp::create(b, b.joinRun(run), address, bytes);
    }
  });
}

/// The last `ldmatrix` of each batch of them, from `op` to the end of the step.
/// None if `op` is in no step, but before the loop.
static SmallVector<Operation *> findLoadBatches(Operation *op) {
  SmallVector<Operation *> ends;
  Operation *load = nullptr;
  for (; op && !isa<ReleaseOp>(op); op = op->getNextNode()) {
    if (!collect<ReleaseOp>(op).empty())
      return {};
    if (isa<NVVM::LdMatrixOp>(op))
      load = op;
    else if (load &&
             isa<NVVM::MmaOp, NVVM::MmaBlockScaleOp, LLVM::CallIntrinsicOp>(op))
      ends.push_back(std::exchange(load, nullptr));
  }
  return ends;
}

/// A warp that issues its copies in one burst stalls, and its tensor core with
/// it. So those under `guard` are shared out between the step's batches of
/// `ldmatrix`: the fewer the slots, the earlier. Returns the last op that
/// copies. A finer mix costs more than it gains, since ptxas puts three idle
/// loads between an `ldmatrix` and a copy.
static Operation *interleave(scf::IfOp guard, int64_t slots) {
  SmallVector<Operation *> batches = findLoadBatches(guard);
  if (batches.empty() || !isa<scf::ForOp>(guard->getParentOp()))
    return guard;

  // Addresses are harmless to compute, and the only loads are the cursor's.
  for (Operation &op :
       llvm::make_early_inc_range(guard.thenBlock()->without_terminator()))
    if (isMemoryEffectFree(&op) || isa<LLVM::LoadOp>(op))
      op.moveBefore(guard);
  auto copies = llvm::to_vector(guard.thenBlock()->getOps<NVVM::CpAsyncOp>());
  size_t used = llvm::divideCeil(batches.size() * (slots - 1), slots);
  Operation *last = guard;
  for (auto [i, copy] : llvm::enumerate(copies)) {
    Operation *load = batches[i * used / copies.size()];
    ThreadBuilder b(copy);
    b.setInsertionPointAfter(last->isBeforeInBlock(load) ? load : last);
    auto branch = scf::IfOp::create(b, guard.getCondition());
    copy->moveBefore(branch.thenYield());
    last = branch;
  }
  return last;
}

/// Past the end of K a thread commits empty groups, so that the number of those
/// that may be pending is the same in every step.
static void lower(CommitOp op, int64_t slots) {
  ThreadBuilder b(op);
  if (auto guard = dyn_cast<scf::IfOp>(op->getParentOp()))
    b.setInsertionPointAfter(interleave(guard, slots));
  NVVM::CpAsyncCommitGroupOp::create(b);
  op.erase();
}

static void lower(RingOp ring, const Shares &shares) {
  ThreadBuilder top(ring);
  bool isReadByProxy = llvm::any_of(
      collect<Operation *>(top.getKernel()),
      llvm::IsaPred<NVVM::WgmmaFenceAlignedOp, NVVM::Tcgen05CommitOp>);
  bool rounds = readsTf32FromShared(top.getKernel());
  int64_t slots = ring.getSlots();
  RingCursor filled(top, slots), awaited(top, slots);
  lowerAcquires(ring, filled);
  for (AwaitOp op : getUsers<AwaitOp>(ring)) {
    ThreadBuilder b(op);
    Value slot = awaited.take(b).slot;
    // Of the other slots, one is yet to be filled again.
    NVVM::CpAsyncWaitGroupOp::create(b, std::max<int64_t>(slots - 2, 0));
    for (Value buffer : ring.getBuffers())
      if (rounds && shares.at(buffer).getElementType().isF32())
        roundInPlace(b, SlotOp::create(b, buffer, slot),
                     getLayout(shares.at(buffer)));
    BarrierOp::create(b, /*for_async=*/isReadByProxy);
    op.replaceAllUsesWith(slot);
    op.erase();
  }
  for (CommitOp op : getUsers<CommitOp>(ring))
    lower(op, slots);
  for (ReleaseOp op : getUsers<ReleaseOp>(ring))
    op.erase();
  ring.erase();
}

namespace {

struct Model : CopyEngine::ExternalModel<Model, CpAsyncAttr> {
  llvm::Error checkTarget(Attribute, const Target &target) const {
    if (target.vendor == Vendor::NVIDIA)
      return llvm::Error::success();
    return refuse("{0} has no cp_async; use vector", target.name);
  }

  bool canAccess(Attribute, ViewAttr view) const {
    return view.getRunAlignment() * getElementBytes(view.getElementType()) >=
           kMinCopyBytes;
  }

  bool isBulk(Attribute) const { return false; }

  int64_t getRingBytes(Attribute, int64_t) const { return 0; }

  LogicalResult lowerCopies(Attribute engine, KernelOp kernel) const {
    Shares shares;
    for (CopyOp op : collect<CopyOp>(kernel))
      if (op.getChoice().getEngine() == engine && failed(lower(op, shares)))
        return failure();
    for (RingOp ring : collect<RingOp>(kernel))
      if (ring.getEngine() == engine)
        lower(ring, shares);
    return success();
  }
};

} // namespace

void attachCpAsync(MLIRContext &context) {
  CpAsyncAttr::attachInterface<Model>(context);
}

} // namespace heddle::nvidia
