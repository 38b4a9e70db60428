// Guards on the steps that map foralls to a GPU's blocks and threads. What is
// wrong with the launch as a whole is found when it is lowered: gpu/upstream.

#include "interpreter/guards/Arguments.h"
#include "interpreter/guards/Guards.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/GPU/TransformOps/GPUTransformOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::transform;

namespace heddle::interpreter {

/// CUDA C++ Programming Guide, "Technical Specifications". Upstream holds AMD's
/// GPUs to the same.
static constexpr std::array<int64_t, 3> kMaxGrid = {(1U << 31) - 1, 65535,
                                                    65535};
static constexpr std::array<int64_t, 3> kMaxBlock = {1024, 1024, 64};
static constexpr int64_t kMaxThreads = 1024, kWarpsInWarpgroup = 4;

static std::string formatSizes(ArrayRef<int64_t> sizes) {
  std::string text;
  llvm::raw_string_ostream out(text);
  llvm::interleave(sizes, out, "x");
  return text;
}

static LogicalResult checkLimits(const Step &step, StringRef what,
                                 ArrayRef<int64_t> sizes,
                                 ArrayRef<int64_t> limits, StringRef remedy) {
  for (auto [size, limit, axis] : llvm::zip(sizes, limits, StringRef("xyz")))
    if (size > limit)
      return step.emitError()
             << what << " " << Twine(axis) << " of " << size << " exceeds the "
             << limit << " limit; " << remedy;
  return success();
}

static LogicalResult checkDims(const Step &step, StringRef name,
                               ArrayRef<int64_t> dims) {
  if (dims.size() != 3)
    return step.emitError() << name << " needs 3 entries, for x, y and z, but "
                            << "has " << dims.size() << "; pad it with 1s";
  if (*llvm::min_element(dims) <= 0)
    return step.emitError() << name << " entries must be positive, but are "
                            << formatSizes(dims) << "; an unused axis has 1";
  return success();
}

/// Empty if the loop is not mapped to a GPU.
static SmallVector<DeviceMappingAttrInterface> getIds(scf::ForallOp loop) {
  if (!loop.getMapping())
    return {};
  return loop.getDeviceMappingAttrs();
}

/// How many ids the loop takes along x, y and z. Linear ids all go along x.
static FailureOr<Numbers> countIds(const Step &step, scf::ForallOp loop) {
  Numbers counts;
  for (auto [id, lower, upper, stride] :
       llvm::zip(getIds(loop), loop.getStaticLowerBound(),
                 loop.getStaticUpperBound(), loop.getStaticStep())) {
    if (llvm::count(getIds(loop), id) > 1)
      return step.emitError(loop)
             << id << " is used for two dimensions; give each its own id";
    if (lower != 0 || stride != 1 || upper <= 0)
      return step.emitError(loop)
             << "a forall that is mapped must count from 0 to a positive "
                "constant in steps of 1; tile an op of constant sizes, or by "
                "num_threads";
    size_t axis = id.isLinearMapping() ? 0 : id.getMappingId();
    counts.resize(std::max(counts.size(), axis + 1), 1);
    counts[axis] = int64_t(std::min<uint64_t>(
        llvm::SaturatingMultiply<uint64_t>(counts[axis], upper), 1ULL << 48));
  }
  return counts;
}

/// `units` is how many threads along x one id stands for.
static LogicalResult checkFits(const Step &step, scf::ForallOp loop,
                               Numbers counts, int64_t units, StringRef what,
                               StringRef name, ArrayRef<int64_t> dims) {
  counts[0] *= units;
  bool isLinear = getIds(loop).front().isLinearMapping();
  bool fits = isLinear
                  ? double(counts[0]) <=
                        double(dims[0]) * double(dims[1]) * double(dims[2])
                  : llvm::all_of_zip(counts, dims.take_front(counts.size()),
                                     std::less_equal());
  if (!fits)
    return step.emitError(loop)
           << "the forall needs " << formatSizes(counts) << " " << what
           << " but " << name << " is " << formatSizes(dims) << "; raise "
           << name << ", or use larger tiles";
  return success();
}

static LogicalResult guardBlocks(MapForallToBlocks map, const Step &step) {
  ArrayRef<int64_t> dims = map.getGridDims();
  if (!dims.empty() && failed(checkDims(step, "grid_dims", dims)))
    return failure();
  return forEachTarget<Operation *>(
      step, [&](Operation *target) -> LogicalResult {
        // The launch gets its target's location, and its refusals go there.
        if (map.getGenerateGpuLaunch())
          target->setLoc(map.getLoc());
        WalkResult walk = target->walk([&](scf::ForallOp loop) -> WalkResult {
          if (loop->getParentOfType<scf::ForallOp>() || getIds(loop).empty())
            return WalkResult::advance();
          if (loop.getNumResults() != 0)
            return step.emitError(loop) << "map_forall_to_blocks needs a "
                                           "forall on buffers; bufferize first";
          FailureOr<Numbers> counts = countIds(step, loop);
          if (failed(counts) ||
              (!dims.empty() && failed(checkFits(step, loop, *counts, 1,
                                                 "blocks", "grid_dims", dims))))
            return WalkResult::interrupt();
          return checkLimits(step, "grid", dims.empty() ? *counts : dims,
                             kMaxGrid,
                             "use larger tiles, or map this dimension to x");
        });
        return failure(walk.wasInterrupted());
      });
}

/// Upstream gives both loops the same id, and so runs only their diagonal.
static LogicalResult checkNesting(const Step &step, scf::ForallOp inner) {
  for (auto outer = inner->getParentOfType<scf::ForallOp>(); outer;
       outer = outer->getParentOfType<scf::ForallOp>())
    for (DeviceMappingAttrInterface id : getIds(inner))
      if (llvm::is_contained(getIds(outer), id))
        return step.emitError(inner)
               << "two nested foralls both map to " << id
               << "; tile both dimensions in one step, with an id for each";
  return success();
}

static LogicalResult guardThreads(MapNestedForallToThreads map,
                                  const Step &step) {
  ArrayRef<int64_t> dims = map.getBlockDims();
  int64_t warp = static_cast<int64_t>(map.getWarpSize());
  if (failed(checkDims(step, "block_dims", dims)) ||
      failed(checkLimits(step, "block", dims, kMaxBlock, "use fewer threads")))
    return failure();
  if (llvm::product_of(dims) > kMaxThreads)
    return step.emitError()
           << "a block of " << formatSizes(dims) << " exceeds the limit of "
           << kMaxThreads << " threads; use fewer";
  if (warp != 32 && warp != 64)
    return step.emitError() << "warp_size must be 32 or 64, but is " << warp;

  return forEachTarget<mlir::gpu::LaunchOp>(
      step, [&](mlir::gpu::LaunchOp launch) {
        // So the lowering's refusals of the launch point at this step.
        launch->setLoc(map.getLoc());
        WalkResult walk = launch.walk([&](scf::ForallOp loop) -> WalkResult {
          if (getIds(loop).empty())
            return WalkResult::advance();
          Attribute kind = getIds(loop).front();
          int64_t units = isa<mlir::gpu::GPUWarpMappingAttr>(kind) ? warp
                          : isa<mlir::gpu::GPUWarpgroupMappingAttr>(kind)
                              ? kWarpsInWarpgroup * warp
                              : 1;
          FailureOr<Numbers> counts = countIds(step, loop);
          if (failed(counts) || failed(checkNesting(step, loop)))
            return WalkResult::interrupt();
          return checkFits(step, loop, *counts, units, "threads", "block_dims",
                           dims);
        });
        return failure(walk.wasInterrupted());
      });
}

void addMappingGuards(Guards &guards) {
  guards.add(guardBlocks);
  guards.add(guardThreads);
}

} // namespace heddle::interpreter
