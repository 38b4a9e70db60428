// Guards on the steps that unroll, merge and pipeline loops.

#include "interpreter/Limits.h"
#include "interpreter/guards/Accesses.h"
#include "interpreter/guards/Arguments.h"
#include "interpreter/guards/Guards.h"

#include "mlir/Dialect/MemRef/TransformOps/MemRefTransformOps.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/NVGPU/TransformOps/NVGPUTransformOps.h"
#include "mlir/Dialect/SCF/TransformOps/SCFTransformOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::transform;

namespace heddle::interpreter {

static LogicalResult checkCopiesFit(const Step &step, Operation *loop,
                                    StringRef what, int64_t copies) {
  int64_t size = 0;
  loop->walk([&](Operation *) { ++size; });
  if (copies <= kMaxNewOps / size)
    return success();
  return step.emitError(loop)
         << what << " " << copies << " would copy a loop of "
         << formatCount(size, "op") << " past the limit of " << kMaxNewOps
         << " new ops; use at most " << kMaxNewOps / size;
}

template <typename Op>
static LogicalResult guardUnroll(Op unroll, const Step &step) {
  return forEachTarget<LoopLikeOpInterface>(step, [&](LoopLikeOpInterface op) {
    return checkCopiesFit(step, op, "unroll factor", unroll.getFactor());
  });
}

/// The start of a message about two accesses.
static Suspicion suspectOrder(const Step &step, const Access &first,
                              const Access &second) {
  Suspicion suspicion = step.suspect();
  for (const Access &access : {first, second})
    if (suspicion.message)
      suspicion.message->attachNote(access.op->getLoc())
          << "this " << access.op->getName()
          << (access.isWrite ? " writes it" : " reads it");
  return suspicion;
}

/// Jamming runs the inner loops of several turns side by side.
static LogicalResult guardJam(LoopUnrollAndJamOp jam, const Step &step) {
  return forEachTarget<scf::ForOp>(step, [&](scf::ForOp loop) -> LogicalResult {
    if (std::optional<APInt> turns = loop.getStaticTripCount();
        turns && turns->isZero())
      return step.emitError(loop) << "this loop has no iterations, so there is "
                                  << "nothing to unroll; leave it out";
    if (jam.getFactor() == 1 || loop.getOps<scf::ForOp>().empty())
      return success();
    SmallVector<Access> accesses = getAccesses(loop);
    for (const Access &first : accesses)
      for (const Access &second : accesses)
        if (first.conflictsAcrossTurns(second, loop))
          return suspectOrder(step, first, second)
                 << "an iteration may use memory that another writes, so they "
                 << "cannot be interleaved; use transform.loop.unroll";
    return success();
  });
}

static LogicalResult guardFuseSibling(LoopFuseSiblingOp fuse,
                                      const Step &step) {
  for (Operation *target : step.state.getPayloadOps(fuse.getTarget()))
    for (Operation *source : step.state.getPayloadOps(fuse.getSource())) {
      if (target == source || target->getBlock() != source->getBlock() ||
          !target->getBlock())
        continue;
      // The target moves to the source, past all that lies between.
      bool movesDown = target->isBeforeInBlock(source);
      for (Operation *passed = target; passed != source;) {
        passed = movesDown ? passed->getNextNode() : passed->getPrevNode();
        for (const Access &first : getAccesses(target))
          for (const Access &second : getAccesses(passed))
            if (first.conflictsWith(second))
              return suspectOrder(step, first, second)
                     << "fusing these loops would reorder two accesses to one "
                     << "buffer; fuse on tensors, with fuse_into_containing_op";
      }
    }
  return success();
}

/// One loop carries one value, where the nest carried one at each level.
static LogicalResult guardCoalesce(LoopCoalesceOp, const Step &step) {
  return forEachTarget<scf::ForOp>(step, [&](scf::ForOp loop) -> LogicalResult {
    while (auto inner = dyn_cast<scf::ForOp>(loop.getBody()->front())) {
      for (BlockArgument carried : loop.getRegionIterArgs())
        for (Operation *user : carried.getUsers())
          if (inner->isProperAncestor(user))
            return step.suspect(user)
                   << "the inner loop reads iter_arg "
                   << carried.getArgNumber() - 1 << " of the outer loop, which "
                   << "a single loop would not keep; leave these loops nested";
      loop = inner;
    }
    return success();
  });
}

/// When upstream's pipeliner starts each op of the body, within one turn.
static DenseMap<Operation *, int64_t> getCycles(scf::ForOp loop,
                                                int64_t readLatency) {
  DenseMap<Operation *, int64_t> cycles;
  for (Operation &op : loop.getBody()->without_terminator()) {
    int64_t cycle = 0;
    for (Value operand : op.getOperands())
      if (Operation *from = operand.getDefiningOp())
        cycle = std::max(
            cycle, cycles.lookup(from) +
                       (isa<vector::TransferReadOp>(from) ? readLatency : 1));
    cycles[&op] = cycle;
  }
  return cycles;
}

static LogicalResult checkStageCount(const Step &step, scf::ForOp loop,
                                     int64_t stages) {
  std::optional<APInt> turns = loop.getStaticTripCount();
  if (turns && turns->ult(stages))
    step.suspect(loop) << "this loop has "
                       << formatCount(turns->getZExtValue(), "iteration")
                       << ", too few for " << stages
                       << " stages; use fewer stages, or "
                       << "smaller tiles";
  return checkCopiesFit(step, loop, "a stage count of", stages);
}

static LogicalResult guardPipeline(LoopPipelineOp pipeline, const Step &step) {
  int64_t interval = pipeline.getIterationInterval();
  int64_t latency = pipeline.getReadLatency();
  if (failed(checkSizes(step, "iteration_interval", interval, 1)) ||
      failed(checkSizes(step, "read_latency", latency, 1)))
    return failure();
  return forEachTarget<scf::ForOp>(step, [&](scf::ForOp loop) -> LogicalResult {
    DenseMap<Operation *, int64_t> cycles = getCycles(loop, latency);
    int64_t last = 0;
    for (int64_t cycle : llvm::make_second_range(cycles))
      last = std::max(last, cycle);
    if (failed(checkStageCount(step, loop, last / interval + 1)))
      return failure();

    auto getCycle = [&](const Access &access) {
      return cycles.lookup(loop.getBody()->findAncestorOpInBlock(*access.op));
    };
    SmallVector<Access> accesses = getAccesses(loop);
    for (auto [i, first] : llvm::enumerate(accesses))
      for (auto [j, second] : llvm::enumerate(accesses)) {
        int64_t lead = getCycle(first) - getCycle(second);
        if (lead >= interval && first.conflictsAcrossTurns(second, loop))
          return suspectOrder(step, first, second)
                 << "each iteration may " << (second.isWrite ? "write" : "read")
                 << " what the previous one "
                 << (first.isWrite ? "wrote" : "read") << ", so that access "
                 << "cannot move to an earlier stage; carry the value in "
                 << "iter_args, or leave the loop as it is";
        if (lead > 0 && i < j && first.conflictsWith(second))
          return suspectOrder(step, first, second)
                 << "the pipeline would swap two accesses to one buffer in an "
                 << "iteration; pipeline this loop on tensors instead";
      }
    return success();
  });
}

static bool isShared(Value buffer) {
  auto type = dyn_cast<MemRefType>(buffer.getType());
  return type && nvgpu::NVGPUDialect::hasSharedMemoryAddressSpace(type);
}

/// Whether the place that an op writes changes with the turn of the loop.
static bool movesWithLoop(ValueRange place, scf::ForOp loop) {
  SetVector<Value> sources(place.begin(), place.end());
  for (size_t next = 0; next < sources.size(); ++next)
    if (Operation *op = sources[next].getDefiningOp())
      sources.insert_range(op->getOperands());
  return sources.contains(loop.getInductionVar());
}

/// The buffer and the indices of a copy into shared memory, or nothing.
static SmallVector<Value> getSharedDestination(Operation *op) {
  SmallVector<Value> place;
  if (auto copy = dyn_cast<nvgpu::DeviceAsyncCopyOp>(op)) {
    place.push_back(copy.getDst());
    llvm::append_range(place, copy.getDstIndices());
  } else if (auto write = dyn_cast<vector::TransferWriteOp>(op);
             write && isShared(write.getBase())) {
    place.push_back(write.getBase());
    llvm::append_range(place, write.getIndices());
  }
  return place;
}

static LogicalResult guardSharedPipeline(PipelineSharedMemoryCopiesOp pipeline,
                                         const Step &step) {
  int64_t depth = pipeline.getDepth();
  if (failed(checkSizes(step, "depth", depth, 1)))
    return failure();
  return forEachTarget<scf::ForOp>(step, [&](scf::ForOp loop) -> LogicalResult {
    bool hasCopy = false;
    for (Operation &op : *loop.getBody()) {
      SmallVector<Value> place = getSharedDestination(&op);
      hasCopy |= !place.empty();
      if (isa<nvgpu::DeviceAsyncCopyOp>(op) && !movesWithLoop(place, loop))
        return step.emitError(&op)
               << "every iteration copies into the same shared memory, so a "
               << "later copy would overwrite what is being read; apply "
               << "transform.memref.multibuffer first";
    }
    for (auto read : loop.getOps<vector::TransferReadOp>()) {
      auto type = dyn_cast<MemRefType>(read.getShapedType());
      if (!type || !type.getMemorySpace() ||
          isa<IntegerAttr>(type.getMemorySpace()))
        continue;
      if (!hasCopy)
        return step.emitError(loop)
               << "this loop holds no copy into shared memory, so there is "
               << "nothing to pipeline; promote its operands first";
      return step.emitError(read)
             << "the pipeliner cannot take a vector.transfer_read from "
             << type.getMemorySpace() << "; apply the patterns "
             << "vector.transfer_to_scf and vector.lower_transfer first";
    }
    return checkCopiesFit(step, loop, "depth", depth);
  });
}

/// Each turn gets a buffer of its own, so it must not need the last one's data.
static LogicalResult checkCanMultibuffer(const Step &step,
                                         memref::AllocOp alloc, bool trusts) {
  if (llvm::none_of(alloc->getUsers(), [](Operation *user) {
        return user->getParentOfType<LoopLikeOpInterface>();
      }))
    return success();
  if (!alloc.getType().hasStaticShape())
    return step.emitError(alloc) << "this allocation has a dynamic size, so it "
                                 << "cannot be multibuffered; pad the tile";
  for (const Access &access : getAccesses(alloc->getParentOp())) {
    if (access.getBuffer() != alloc)
      continue;
    if (!access.isWrite)
      return step.emitError(access.op)
             << "this allocation cannot be multibuffered: an iteration reads "
             << "it before writing it, and so needs the previous one's data; "
             << "leave it out of the handle";
    if (trusts || (isa<memref::CopyOp>(access.op) && access.view == alloc))
      break;
    return step.emitError(access.op)
           << "this allocation cannot be multibuffered: it is filled by a "
           << access.op->getName() << (access.view == alloc ? "" : " of a view")
           << ", not by a memref.copy of the whole; add skip_analysis if each "
           << "iteration writes all that it reads";
  }
  return success();
}

static LogicalResult guardMultibuffer(MemRefMultiBufferOp multibuffer,
                                      const Step &step) {
  if (failed(checkSizes(step, "factor", multibuffer.getFactor(), 1)))
    return failure();
  return forEachTarget<memref::AllocOp>(step, [&](memref::AllocOp alloc) {
    return checkCanMultibuffer(step, alloc, multibuffer.getSkipAnalysis());
  });
}

void addLoopGuards(Guards &guards) {
  guards.add(guardUnroll<LoopUnrollOp>);
  guards.add(guardUnroll<LoopUnrollAndJamOp>);
  guards.add(guardJam);
  guards.add(guardFuseSibling);
  guards.add(guardCoalesce);
  guards.add(guardPipeline);
  guards.add(guardSharedPipeline);
  guards.add(guardMultibuffer);
}

} // namespace heddle::interpreter
