// TMA: one thread has a box of a tensor copied, to or from a swizzled panel of
// shared memory. Loads fill with zeros and stores clip, to 16 bytes, so a
// ragged tile needs no mask (PTX ISA, "cp.async.bulk.tensor"; the limits are
// cuTensorMapEncodeTiled's).

#include "gpu/nvidia/MbarrierRing.h"
#include "gpu/nvidia/Tf32.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::nvidia {

static constexpr unsigned kMaxRank = 5;
static constexpr int64_t kMaxBoxSize = 256;

namespace {

/// A tile as boxes: a panel wide, and `runs` long. They are numbered as they
/// lie in shared memory.
struct Boxes {
  /// The fewest boxes that `sharers` blocks can divide between them.
  static llvm::Expected<Boxes> plan(const SharedLayout &layout,
                                    int64_t sharers);

  int64_t getCount() const {
    return layout.getPanels() * (layout.getRuns() / runs);
  }

  SharedLayout layout;
  int64_t runs;
};

/// The operands that a load and a store of one box have in common.
struct Box {
  Value tensorMap, address;
  SmallVector<Value> coordinates;
};

} // namespace

llvm::Expected<Boxes> Boxes::plan(const SharedLayout &layout, int64_t sharers) {
  if (layout.getPitch() % kChunkBytes || layout.getPanelLength() > kMaxBoxSize)
    return refuse(
        "TMA needs a tile whose rows in memory are a multiple of 32 "
        "bytes, or of 16 and at most {0} elements, but they are {1} bytes",
        kMaxBoxSize, layout.getRunBytes());
  // A box must start where the swizzle's period does.
  for (int64_t runs = std::min(layout.getRuns(), kMaxBoxSize); runs > 0;
       --runs) {
    Boxes boxes = {layout, runs};
    bool isWhole = runs == layout.getRuns();
    if (layout.getRuns() % runs == 0 && boxes.getCount() % sharers == 0 &&
        (isWhole || runs % SharedLayout::kPeriodRuns == 0))
      return boxes;
  }
  return refuse("TMA cannot cut a tile of {0}x{1} into equal boxes for {2} "
                "block(s); use a tile whose sizes are multiples of {3}",
                layout.shape[kRows], layout.shape[kColumns], sharers,
                sharers * SharedLayout::kPeriodRuns);
}

static Value getTensorMap(ThreadBuilder &b, ViewAttr view, const Boxes &boxes) {
  return ParameterOp::create(
      b, b.getType<LLVM::LLVMPointerType>(),
      b.getAttr<TensorMapAttr>(view, boxes.runs, boxes.layout.getPanelLength(),
                               boxes.layout.swizzleBytes));
}

static Box getBox(ThreadBuilder &b, ViewAttr view, ValueRange origin,
                  Value slot, const Boxes &boxes, Value number) {
  const SharedLayout &layout = boxes.layout;
  int64_t inPanel = layout.getRuns() / boxes.runs;
  std::array<AffineExpr, 2> at;
  at[layout.minor] = b.dim(0).floorDiv(inPanel) * layout.getPanelLength();
  at[1 - layout.minor] = b.dim(0) % inPanel * boxes.runs;

  Box box = {
      getTensorMap(b, view, boxes),
      b.advance(slot, b.getI8Type(), b.apply(layout.getOffset(at), number)),
      {}};
  // Coordinates go from the innermost outwards.
  for (int dim : {layout.minor, 1 - layout.minor})
    box.coordinates.push_back(
        b.i32(b.apply(at[dim] + b.dim(1), {number, origin.take_back(2)[dim]})));
  for (Value batch : llvm::reverse(origin.drop_back(2)))
    box.coordinates.push_back(b.i32(batch));
  return box;
}

/// Fetches a copy's descriptor while the kernel sets up its barriers.
static void prefetch(KernelOp kernel, ViewAttr view, const Boxes &boxes) {
  ThreadBuilder b(&kernel.getBody()->front());
  b.when(isIssuer(b), [&] {
    NVVM::PrefetchOp::create(b, nullptr, nullptr, getTensorMap(b, view, boxes),
                             Value(), /*tensormap=*/true);
  });
}

/// What `createpolicy.fractional.L2::evict_first` and `evict_last` make.
static Value getCachePolicy(ThreadBuilder &b, StringAttr eviction) {
  if (!eviction)
    return {};
  return b.i64(eviction == "first" ? 0x12f0000000000000 : 0x14f0000000000000);
}

/// The instruction takes an address in the cluster here, though its op has the
/// type of one in the block.
static Value getInLeader(ThreadBuilder &b, Value barrier) {
  Value mapped = NVVM::MapaOp::create(b, getClusterPointerType(b.getContext()),
                                      barrier, b.i32(0));
  return LLVM::IntToPtrOp::create(
      b, barrier.getType(),
      LLVM::PtrToIntOp::create(b, b.getI32Type(), mapped).getResult());
}

static LogicalResult copyIn(CopyOp op) {
  ThreadBuilder b(op);
  MulticastAttr multicast = op.getMulticastAttr();
  int64_t sharers = multicast ? multicast.getBlocks() : 1;
  SharedLayout layout = getSharedLayout(op.getSlot());
  llvm::Expected<Boxes> boxes = Boxes::plan(layout, sharers);
  if (!boxes) {
    bool failsAlone = llvm::errorToBool(Boxes::plan(layout, 1).takeError());
    return report(failsAlone ? op.getChoice().getStep() : multicast.getStep(),
                  boxes.takeError());
  }
  // The tensor map of a view of tf32 rounds what it loads.
  ViewAttr view = op.getWindow().getView();
  if (view.getElementType().isF32() &&
      (readsTf32FromShared(b.getKernel()) || hasTf32MmaSync(b.getKernel())))
    view =
        b.getAttr<ViewAttr>(view.getBuffer(), b.getTF32Type(), view.getSizes(),
                            view.getStrides(), view.getOffset());
  prefetch(b.getKernel(), view, *boxes);

  b.when(isIssuer(b), [&] {
    Value sharer = b.index(0), mask;
    if (multicast) {
      int64_t stride = multicast.getStride(), pattern = 0;
      for (int64_t i = 0; i < sharers; ++i)
        pattern |= int64_t{1} << i * stride;
      Value rank =
          b.apply(b.dim(0) % int64_t(b.getKernel().getClusterBlocks()),
                  gpu::BlockIdOp::create(b, gpu::Dimension::x).getResult());
      sharer = b.apply(b.dim(0).floorDiv(stride) % sharers, rank);
      Value firstRank = b.apply(b.dim(0) - b.dim(1) * stride, {rank, sharer});
      mask = arith::TruncIOp::create(
          b, b.getI16Type(),
          arith::ShLIOp::create(b, b.i32(pattern), b.i32(firstRank)));
    }
    Value barrier =
        Mbarriers(getRing(op.getTo())).getFull(b, op.getSlot().getIndex());
    NVVM::CTAGroupKindAttr group;
    if (b.getKernel().getPairs()) {
      barrier = getInLeader(b, barrier);
      group = b.getAttr<NVVM::CTAGroupKindAttr>(getCtaGroup(b.getKernel()));
    }
    // sm_120a is slow to copy to an address in the cluster.
    bool isLocal = b.getTarget().maxClusterBlocks == 1;
    Value slot =
        b.getSlotPointer(op.getSlot().getBuffer(), op.getSlot().getIndex());
    int64_t share = boxes->getCount() / sharers;
    for (int64_t i = 0; i < share; ++i) {
      Box box = getBox(b, view, op.getWindow().getOrigin(), slot, *boxes,
                       b.apply(b.dim(0) * share + i, sharer));
      NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
          b,
          isLocal ? box.address
                  : LLVM::AddrSpaceCastOp::create(
                        b, getClusterPointerType(b.getContext()), box.address),
          box.tensorMap, box.coordinates, barrier, /*im2colOffsets=*/{}, mask,
          getCachePolicy(b, op.getChoice().getEviction()),
          NVVM::TMALoadMode::TILE, /*isCTAOnly=*/isLocal, group,
          /*predicate=*/Value());
    }
  });
  op.erase();
  return success();
}

/// The same lane each time, since only a copy's issuer can wait for it.
static Value isWarpsIssuer(ThreadBuilder &b) {
  return NVVM::ElectSyncOp::create(b, b.getI1Type(), Value());
}

static Value pinAddress(KernelOp kernel, Value buffer) {
  ThreadBuilder b(&kernel.getBody()->front());
  return pin(b, b.getSlotPointer(buffer, b.index(0)));
}

/// `first` is the address of the buffer's first slot.
static LogicalResult copyOut(CopyOp op, Value first) {
  ThreadBuilder b(op);
  SharedLayout layout = getSharedLayout(op.getSlot());
  llvm::Expected<Boxes> boxes = Boxes::plan(layout, 1);
  if (failed(report(op.getChoice().getStep(), boxes.takeError())))
    return failure();
  bool isBanded = getBuffer(op.getFrom()).getBanded();
  int64_t issuers =
      isBanded ? int64_t(b.getKernel().getThreads()) / kWarpSize : 1;
  if (isBanded)
    boxes->runs = layout.getRuns() / issuers;
  b.when(isBanded ? isWarpsIssuer(b) : isIssuer(b), [&] {
    Value slot = b.advance(
        first, b.getI8Type(),
        b.apply(b.dim(0) * layout.getSlotBytes(), op.getSlot().getIndex()));
    Value issuer = isBanded ? b.getWarpId() : b.index(0);
    for (int64_t i = 0; i < boxes->getCount(); i += issuers) {
      Box box = getBox(b, op.getWindow().getView(), op.getWindow().getOrigin(),
                       slot, *boxes, b.apply(b.dim(0) + i, issuer));
      NVVM::CpAsyncBulkTensorSharedCTAToGlobalOp::create(
          b, box.tensorMap, box.address, box.coordinates,
          /*l2CacheHint=*/Value(), NVVM::TMAStoreMode::TILE,
          /*predicate=*/Value());
    }
    NVVM::CpAsyncBulkCommitGroupOp::create(b);
  });
  op.erase();
  return success();
}

namespace {

struct Model : CopyEngine::ExternalModel<Model, TmaAttr> {
  llvm::Error checkTarget(Attribute, const Target &target) const {
    if (target.isSpecific())
      return llvm::Error::success();
    return refuse("Heddle uses TMA only on sm_90a, sm_100a, sm_103a and "
                  "sm_120a, and the target is {0}",
                  target.name);
  }

  bool canAccess(Attribute, ViewAttr view) const {
    // Strides are unsigned, and coordinates have 32 bits.
    auto isStride = [](AffineExpr stride) {
      return getConstant(stride).value_or(1) > 0;
    };
    auto isSize = [](AffineExpr size) {
      return getConstant(size).value_or(0) <= TensorMapAttr::kMaxSize;
    };
    return view.isStrided() && view.getRank() <= kMaxRank &&
           view.getRunAlignment() * getElementBytes(view.getElementType()) ==
               kChunkBytes &&
           llvm::all_of(view.getStrides().getResults(), isStride) &&
           llvm::all_of(view.getSizes().getResults(), isSize);
  }

  bool isBulk(Attribute) const { return true; }

  int64_t getRingBytes(Attribute, int64_t slots) const {
    return 2 * slots * kMbarrierBytes;
  }

  LogicalResult lowerCopies(Attribute engine, KernelOp kernel) const {
    DenseMap<Value, Value> addresses;
    for (CopyOp op : collect<CopyOp>(kernel)) {
      if (op.getChoice().getEngine() != engine)
        continue;
      Value buffer = op.getSlot().getBuffer(), &address = addresses[buffer];
      if (!op.isInward() && !address)
        address = pinAddress(kernel, buffer);
      if (failed(op.isInward() ? copyIn(op) : copyOut(op, address)))
        return failure();
    }
    for (CopyWaitOp op : collect<CopyWaitOp>(kernel)) {
      ThreadBuilder b(op);
      b.when(op.getInWarp() ? isWarpsIssuer(b) : isIssuer(b), [&] {
        NVVM::CpAsyncBulkWaitGroupOp::create(b, op.getPending(),
                                             /*read=*/b.getUnitAttr());
      });
      op.erase();
    }
    for (RingOp ring : collect<RingOp>(kernel))
      if (ring.getEngine() == engine)
        lowerMbarrierRing(ring);
    return success();
  }
};

} // namespace

void attachTma(MLIRContext &context) {
  TmaAttr::attachInterface<Model>(context);
}

} // namespace heddle::nvidia
