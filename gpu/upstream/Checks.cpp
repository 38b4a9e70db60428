// A launch can say things that no GPU does as meant. Upstream's steps make such
// launches without a word: an op that no forall distributes runs on every
// thread.

#include "gpu/ir/Tile.h"
#include "gpu/upstream/Buffers.h"
#include "gpu/upstream/Passes.h"
#include "gpu/upstream/Thread.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <map>

using namespace mlir;

namespace heddle::launch {

/// The most of these threads that write in one place.
static int64_t countRepeats(MutableArrayRef<Thread> threads,
                            const Write &write) {
  std::map<std::vector<int64_t>, int64_t> counts;
  int64_t most = 0;
  for (Thread &thread : threads)
    if (auto place = thread.locate(write))
      most = std::max(most, ++counts[*place]);
  return most;
}

/// The error goes to the step that made the launch.
static InFlightDiagnostic refuse(gpu::LaunchOp launch, Operation *op) {
  InFlightDiagnostic error = emitError(launch.getLoc());
  error.attachNote(op->getLoc()) << "the " << op->getName() << " is here";
  return error;
}

static bool readsWhatItWrites(const Write &write) {
  auto op = dyn_cast<linalg::LinalgOp>(write.op);
  return op && llvm::any_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
           return op.payloadUsesValueFromOperand(&init);
         });
}

static Operation *getNextWithEffects(Operation *op) {
  do
    op = op->getNextNode();
  while (op && isMemoryEffectFree(op));
  return op;
}

/// Where all threads would write the same values and then wait for each other,
/// one of them is enough.
static bool tryToLeaveToOneThread(gpu::LaunchOp launch, const Write &write,
                                  bool isByAll) {
  auto isCommon = [](Value operand) {
    return !dependsOnThread(operand) &&
           (!isa<MemRefType>(operand.getType()) ||
            getMemory(getRoot(operand)) != Memory::Private);
  };
  if (!isByAll || !isa<linalg::LinalgOp, memref::CopyOp>(write.op) ||
      readsWhatItWrites(write) ||
      !isa_and_present<gpu::BarrierOp>(getNextWithEffects(write.op)) ||
      !llvm::all_of(write.op->getOperands(), isCommon))
    return false;
  ImplicitLocOpBuilder b(write.op->getLoc(), write.op);
  auto [x, y, z] = launch.getThreadIds();
  Value ids = arith::OrIOp::create(b, arith::OrIOp::create(b, x, y), z);
  auto first = scf::IfOp::create(
      b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, ids,
                               arith::ConstantIndexOp::create(b, 0)));
  write.op->moveBefore(first.thenYield());
  return true;
}

static LogicalResult refuseRepeat(gpu::LaunchOp launch, const Write &write,
                                  int64_t repeats, bool isByAll) {
  std::string who = (isByAll ? "all " : "") + std::to_string(repeats);
  Operation *next = getNextWithEffects(write.op);
  InFlightDiagnostic error = refuse(launch, write.op);
  if (readsWhatItWrites(write))
    error << write.op->getName() << " is not distributed to threads, so " << who
          << " threads accumulate into the same tile";
  else if (isa_and_present<gpu::BarrierOp>(next) || !next || !isByAll)
    error << write.op->getName() << " is not distributed to threads, so " << who
          << " threads write the same elements";
  else if (isa<linalg::CopyOp, memref::CopyOp>(write.op) &&
           getMemory(getRoot(write.memref)) == Memory::Shared)
    error << "the copy into shared memory is not distributed, and no barrier "
             "stands between it and its readers";
  else
    error << write.op->getName() << " runs on every thread with no barrier "
          << "before the " << next->getName() << " that follows";
  return error << "; tile it with a forall that is mapped to threads, or fuse "
                  "it into one";
}

static LogicalResult checkBarrier(gpu::LaunchOp launch,
                                  gpu::BarrierOp barrier) {
  for (Operation *parent = barrier->getParentOp(); parent != launch;
       parent = parent->getParentOp()) {
    SmallVector<Value> controls = parent->getOperands();
    if (auto loop = dyn_cast<scf::ForOp>(parent))
      controls.truncate(loop.getNumControlOperands());
    else if (auto loop = dyn_cast<scf::WhileOp>(parent))
      controls = {loop.getConditionOp().getCondition()};
    if (llvm::any_of(controls, dependsOnThread))
      return refuse(launch, parent)
             << "a barrier is under an " << parent->getName()
             << " that depends on the thread, so some threads may never reach "
                "it; map all of a block's threads with one forall, not with "
                "nested ones";
  }
  return success();
}

LogicalResult checkThreads(gpu::LaunchOp launch, const Target &target) {
  for (auto barrier : tile::collect<gpu::BarrierOp>(launch))
    if (failed(checkBarrier(launch, barrier)))
      return failure();

  // All of the first block, and the first thread of its neighbours.
  auto [width, height, depth] = getSizes(launch.getBlockSizeOperandValues());
  std::vector<Thread> threads, blocks;
  for (int64_t id = 0; id < width * height * depth; ++id)
    threads.emplace_back(
        launch, Dim3{},
        Dim3{id % width, id / width % height, id / width / height},
        id % target.warpSize);
  blocks.push_back(threads.front());
  for (auto [axis, size] :
       llvm::enumerate(getSizes(launch.getGridSizeOperandValues()))) {
    Dim3 neighbour = {};
    neighbour[axis] = 1;
    if (size > 1)
      blocks.emplace_back(launch, neighbour, Dim3{}, 0);
  }

  for (const Write &write : getWrites(launch)) {
    Memory memory = getMemory(getRoot(write.memref));
    if (memory == Memory::Global && countRepeats(blocks, write) > 1)
      return refuse(launch, write.op)
             << write.op->getName()
             << " is not distributed to blocks, so several blocks write the "
                "same elements; fuse it into the forall that is mapped to "
                "blocks, and make grid_dims no larger than that forall";
    int64_t repeats =
        memory == Memory::Private ? 1 : countRepeats(threads, write);
    bool isByAll = repeats == std::ssize(threads);
    if (repeats > 1 && !tryToLeaveToOneThread(launch, write, isByAll))
      return refuseRepeat(launch, write, repeats, isByAll);
  }
  return success();
}

LogicalResult checkLimits(gpu::LaunchOp launch, const Target &target) {
  // CUDA C++ Programming Guide, "Technical Specifications".
  constexpr Dim3 kMaxGrid = {std::numeric_limits<int32_t>::max(), 65535, 65535};
  auto refuse = [&] { return emitError(launch.getLoc()); };
  if (launch.hasClusterSize() || !launch.getAsyncDependencies().empty() ||
      launch.getDynamicSharedMemorySize() || !launch.getBody().hasOneBlock())
    return refuse() << "a gpu.launch must have a body of one block, and no "
                       "clusters, tokens or dynamic shared memory";

  Dim3 grid = getSizes(launch.getGridSizeOperandValues());
  Dim3 block = getSizes(launch.getBlockSizeOperandValues());
  double threads = 1, blocks = 1;
  for (auto [axis, name] : llvm::enumerate(StringRef("xyz"))) {
    if (grid[axis] <= 0 || block[axis] <= 0)
      return refuse() << "the sizes of a gpu.launch must be positive "
                         "constants, but one along "
                      << Twine(name) << " is not";
    if (grid[axis] > kMaxGrid[axis])
      return refuse() << "grid " << Twine(name) << " of " << grid[axis]
                      << " exceeds the " << kMaxGrid[axis]
                      << " limit; use larger tiles";
    threads *= double(block[axis]);
    blocks *= double(grid[axis]);
  }
  if (blocks > kMaxGrid[0])
    return refuse() << "a grid has at most " << kMaxGrid[0]
                    << " blocks in all; use larger tiles";
  if (threads > double(target.maxThreads))
    return refuse() << "a block of " << block[0] << "x" << block[1] << "x"
                    << block[2] << " exceeds the " << target.maxThreads
                    << " threads that " << target.name << " allows";

  FailureOr<SharedPlan> shared = SharedPlan::make(launch);
  if (succeeded(shared) && shared->bytes > target.maxSharedBytes)
    return refuse() << "the promoted tiles need " << shared->bytes
                    << " bytes of shared memory, but " << target.name << " has "
                    << target.maxSharedBytes
                    << "; use smaller tiles, or tile K before promoting";
  return shared;
}

} // namespace heddle::launch
