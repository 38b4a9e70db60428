#include "gpu/blocks/InferLayouts.h"

#include "gpu/blocks/Transposition.h"
#include "gpu/ir/Hardware.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

using namespace mlir;

namespace heddle::tile {

using Values = SmallVector<Value>;

/// Threads side by side along a run: at least as many as fill a line of the
/// cache, and where the reduction goes the other way, a warp's.
static constexpr int64_t kFewestAcross = 8, kWarpAcross = 32;

/// A tile that is narrower than this gains nothing by being transposed in
/// shared memory.
static constexpr int64_t kLeastTransposed = 16;
/// What all of a kernel's transposed loads may take there.
static constexpr int64_t kMostTransposedBytes = 32768;

static bool isTile(Value value) {
  return isa<RankedTensorType>(value.getType());
}

static void setLayout(Value tile, const Layout &layout) {
  tile.setType(getRegisterType(layout, getElementTypeOrSelf(tile)));
}

//===----------------------------------------------------------------------===//
// Spreading layouts
//===----------------------------------------------------------------------===//

/// Whether the use is a product's first operand or its scales, which have
/// layouts of their own.
static bool isFactor(OpOperand &use) {
  auto mma = dyn_cast<MmaOp>(use.getOwner());
  return mma && &use != &mma.getAccumulatorMutable() && isTile(use.get());
}

static Layout planFactor(OpOperand &use) {
  auto mma = cast<MmaOp>(use.getOwner());
  MmaChoiceAttr choice = mma.getChoiceAttr();
  auto instruction = cast<MatrixInstruction>(choice.getInstruction());
  Coord warps = {choice.getRows(), choice.getColumns()};
  if (&use == &mma.getAMutable())
    return instruction.planOperand(getMmaShape(mma), warps, *Target::of(mma));
  auto side =
      int(use.getOperandNumber() - mma.getScales().getBeginOperandIndex());
  return instruction.planScales(getMmaShape(mma), warps, side,
                                *Target::of(mma));
}

/// One of a loop's values, in each place where it stands.
static Values getCarried(scf::ForOp loop, unsigned position) {
  return {loop.getInitArgs()[position], loop.getRegionIterArg(position),
          loop.getYieldedValues()[position], loop.getResult(position)};
}

/// The tiles whose layouts follow from this one's: they are the same, or
/// collapsed.
static Values getFollowers(Value tile) {
  Values tiles;
  auto addAll = [&](Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      if (!isFactor(operand))
        tiles.push_back(operand.get());
    llvm::append_range(tiles, op->getResults());
  };
  if (auto argument = dyn_cast<BlockArgument>(tile))
    tiles = getCarried(cast<scf::ForOp>(argument.getOwner()->getParentOp()),
                       argument.getArgNumber() - 1);
  else if (auto loop = tile.getDefiningOp<scf::ForOp>())
    tiles = getCarried(loop, cast<OpResult>(tile).getResultNumber());
  else if (!isa<ReduceOp, ConvertOp>(tile.getDefiningOp()))
    addAll(tile.getDefiningOp());
  for (OpOperand &use : tile.getUses()) {
    Operation *user = use.getOwner();
    if (auto loop = dyn_cast<scf::ForOp>(user))
      tiles.push_back(loop.getTiedLoopResult(&use));
    else if (isa<scf::YieldOp>(user))
      tiles.push_back(user->getParentOp()->getResult(use.getOperandNumber()));
    else if (isa<MapOp, ReduceOp, MmaOp, MmaWaitOp>(user) && !isFactor(use))
      addAll(user);
  }
  llvm::erase_if(tiles, std::not_fn(isTile));
  return tiles;
}

/// From a tile that has a layout to those that have none, as far as `mayTake`
/// allows.
static void spreadFrom(Value anchor,
                       function_ref<bool(Value)> mayTake = nullptr) {
  SetVector<Value> reached;
  reached.insert(anchor);
  for (size_t next = 0; next < reached.size(); ++next) {
    Layout layout = getLayout(reached[next].getType());
    for (Value tile : getFollowers(reached[next])) {
      if (hasLayout(tile.getType()) || (mayTake && !mayTake(tile)))
        continue;
      setLayout(tile, layout.collapseTo(getTileShape(tile)));
      reached.insert(tile);
    }
  }
}

/// The first load of a whole tile that this one is computed from, or null.
static LoadOp findWideLoad(Value tile) {
  SmallPtrSet<Operation *, 16> seen;
  for (Values pending = {tile}; !pending.empty();) {
    Operation *op = pending.pop_back_val().getDefiningOp();
    if (auto load = dyn_cast_if_present<LoadOp>(op))
      return load;
    if (isa_and_present<MapOp, scf::ForOp>(op) && seen.insert(op).second)
      llvm::append_range(pending, llvm::reverse(op->getOperands()));
  }
  return {};
}

//===----------------------------------------------------------------------===//
// Anchors
//===----------------------------------------------------------------------===//

/// By their first operands. Equals keep their order.
template <typename Op>
static SmallVector<Op> putLargestFirst(const SmallVector<Op> &ops) {
  std::multimap<int64_t, Op, std::greater<>> bySize;
  for (Op op : ops)
    bySize.emplace(
        cast<ShapedType>(op->getOperand(0).getType()).getNumElements(), op);
  return llvm::to_vector(llvm::make_second_range(bySize));
}

static Layout planEvenly(KernelOp kernel, Value tile, int minor, int64_t run) {
  Coord shape = getTileShape(tile);
  // Short runs, rather than idle threads.
  int64_t share = llvm::PowerOf2Ceil(
      llvm::divideCeil(shape[0] * shape[1], kernel.getThreads()));
  return spreadOverThreads(kernel, shape, minor, std::min(run, share));
}

static Layout planSharedStore(KernelOp kernel, StoreOp store) {
  SharedLayout shared = getSharedLayout(store.getPlace());
  LoadOp load = findWideLoad(store.getValue());
  if (load && !load.getPositions() &&
      getMinorDim(load.getPlace()) != shared.minor)
    return planTransposition(shared,
                             load.getWindow().getView().getRunAlignment(),
                             int64_t(kernel.getThreads()));
  return planEvenly(kernel, store.getValue(), shared.minor,
                    kChunkBytes / shared.elementBytes);
}

/// Shuffles need powers of two.
static Layout planReduction(KernelOp kernel, ReduceOp op) {
  Coord shape = getTileShape(op.getInputs()[0]);
  auto minor = int(op.getDim());
  int64_t run = 1, all = kernel.getThreads();
  if (LoadOp load = findWideLoad(op.getInputs()[0])) {
    minor = getMinorDim(load.getPlace());
    run = std::gcd(load.getWindow().getView().getRunAlignment(), shape[minor]);
  }
  auto fit = [](int64_t size, int64_t most) {
    return std::gcd(
        size, int64_t(llvm::bit_floor(uint64_t(std::max<int64_t>(most, 1)))));
  };
  Coord threads;
  threads[minor] = fit(
      shape[minor] / run,
      std::min(all, minor == int(op.getDim()) ? kFewestAcross : kWarpAcross));
  threads[1 - minor] = fit(shape[1 - minor], all / threads[minor]);
  threads[minor] = fit(shape[minor] / run, all / threads[1 - minor]);
  return Layout::getBlocked(shape, threads, minor, run);
}

//===----------------------------------------------------------------------===//
// Conflicts
//===----------------------------------------------------------------------===//

/// Whether the tile is a vector that takes nothing but loads and elementwise
/// work.
static bool isCheap(Value tile, int depth = 4) {
  Operation *op = tile.getDefiningOp();
  return depth > 0 && llvm::is_contained(getTileShape(tile), 1) &&
         isa_and_present<LoadOp, MapOp, BroadcastOp>(op) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return !isTile(operand) || isCheap(operand, depth - 1);
         });
}

/// The tile in that layout, at hand wherever the tile is.
static Value convert(Value tile, const Layout &layout) {
  if (getLayout(tile.getType()) == layout)
    return tile;
  OpBuilder b(tile.getContext());
  b.setInsertionPointAfterValue(tile);
  Type type = getRegisterType(layout, getElementTypeOrSelf(tile));
  if (!isCheap(tile)) {
    for (Operation *user : tile.getUsers())
      if (isa<ConvertOp>(user) && user->getResultTypes()[0] == type)
        return user->getResult(0);
    return ConvertOp::create(b, tile.getLoc(), type, tile);
  }
  Operation *twin = b.clone(*tile.getDefiningOp());
  for (Value result : twin->getResults())
    setLayout(result, layout);
  for (OpOperand &operand : twin->getOpOperands())
    if (isTile(operand.get()))
      operand.set(convert(operand.get(),
                          layout.collapseTo(getTileShape(operand.get()))));
  return twin->getResult(cast<OpResult>(tile).getResultNumber());
}

/// The tile whose layout an operand must have, or must collapse. Null if any
/// will do.
static Value getModel(OpOperand &operand) {
  Operation *op = operand.getOwner();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return loop.getTiedLoopResult(&operand);
  if (isa<scf::YieldOp>(op))
    return op->getParentOp()->getResult(operand.getOperandNumber());
  if (isa<StoreOp, ConvertOp>(op) || isFactor(operand))
    return {};
  return isa<ReduceOp>(op) ? op->getOperand(0) : op->getResult(0);
}

/// Makes an op give its result in the layout that suits it. The users keep
/// theirs.
static void require(Value result, const Layout &layout) {
  Type used = result.getType();
  setLayout(result, layout);
  if (result.getType() == used)
    return;
  OpBuilder b(result.getContext());
  b.setInsertionPointAfterValue(result);
  auto conversion = ConvertOp::create(b, result.getLoc(), used, result);
  result.replaceAllUsesExcept(conversion, conversion);
}

static void resolveConflicts(Operation *op) {
  for (OpOperand &operand : op->getOpOperands())
    if (Value model = isTile(operand.get()) ? getModel(operand) : Value())
      operand.set(convert(
          operand.get(),
          getLayout(model.getType()).collapseTo(getTileShape(operand.get()))));
  for (OpOperand &operand : op->getOpOperands())
    if (isFactor(operand))
      operand.set(convert(operand.get(), planFactor(operand)));
  if (isa<ReduceOp>(op))
    for (Value result : op->getResults())
      require(result, getLayout(op->getOperand(0).getType())
                          .collapseTo(getTileShape(result)));
}

/// For a load whose runs go across those of the result, which has them along
/// `minor`.
static void transposeLoad(KernelOp kernel, LoadOp load, int minor) {
  ViewAttr view = load.getWindow().getView();
  Coord shape = getTileShape(load);
  SharedLayout shared = {shape, getElementBytes(load.getType()), minor};
  if (view.getMinorDim() != minor && view.getTileStride(1 - minor) == 1 &&
      load.getIndices().empty() &&
      std::min(shape[kRows], shape[kColumns]) >= kLeastTransposed &&
      shared.getSlotBytes() * int64_t(collect<ConvertOp>(kernel).size() + 1) <=
          kMostTransposedBytes)
    require(load, planTransposition(shared, view.getRunAlignment(),
                                    int64_t(kernel.getThreads())));
}

void inferLayouts(KernelOp kernel, int64_t longestRun) {
  Values tiles;
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    llvm::copy_if(op->getResults(), std::back_inserter(tiles), isTile);
  });
  auto anchor = [&](Value tile, function_ref<Layout()> plan) {
    if (hasLayout(tile.getType()))
      return;
    setLayout(tile, plan());
    spreadFrom(tile);
  };

  // Each accumulator keeps its own layout round its loop, before any goes
  // further.
  auto isCarried = [](Value tile) {
    return !isa_and_present<MapOp, LoadOp, BroadcastOp, ReduceOp>(
        tile.getDefiningOp());
  };
  auto getChosen = [&] {
    return llvm::filter_to_vector(
        tiles, [](Value tile) { return hasLayout(tile.getType()); });
  };
  for (Value tile : getChosen())
    spreadFrom(tile, isCarried);
  for (Value tile : getChosen())
    spreadFrom(tile);

  for (MmaOp mma : collect<MmaOp>(kernel))
    for (OpOperand &operand : mma->getOpOperands())
      if (isFactor(operand))
        anchor(operand.get(), [&] { return planFactor(operand); });
  for (StoreOp store : collectShared<StoreOp>(kernel))
    anchor(store.getValue(), [&] { return planSharedStore(kernel, store); });
  SmallVector<ReduceOp> reductions = putLargestFirst(collect<ReduceOp>(kernel));
  SmallVector<StoreOp> stores = putLargestFirst(collectGlobal<StoreOp>(kernel));
  for (ReduceOp op : reductions)
    anchor(op.getInputs()[0], [&] { return planReduction(kernel, op); });
  for (StoreOp store : stores) {
    ViewAttr view = store.getWindow().getView();
    anchor(store.getValue(), [&] {
      return planEvenly(kernel, store.getValue(), view.getMinorDim(),
                        std::min(view.getRunAlignment(), longestRun));
    });
  }
  for (Value tile : llvm::reverse(tiles))
    anchor(tile, [&] { return planEvenly(kernel, tile, kColumns, 1); });

  if (collect<MmaOp>(kernel).empty() && reductions.empty() && !stores.empty())
    for (LoadOp load : llvm::to_vector(kernel.getOps<LoadOp>()))
      transposeLoad(kernel, load, getMinorDim(stores[0].getPlace()));
  llvm::for_each(collect<Operation *>(kernel), resolveConflicts);
}

} // namespace heddle::tile
