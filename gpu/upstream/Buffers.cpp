#include "gpu/upstream/Buffers.h"

#include "gpu/ir/Tile.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::launch {

static Value getSource(Value memref) {
  if (auto view = memref.getDefiningOp<ViewLikeOpInterface>())
    return view.getViewSource();
  if (auto loop = memref.getDefiningOp<scf::ForOp>())
    return loop.getTiedLoopInit(cast<OpResult>(memref))->get();
  if (auto argument = dyn_cast<BlockArgument>(memref))
    if (auto loop = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp()))
      return loop.getTiedLoopInit(argument)->get();
  return {};
}

SmallVector<Value> getViews(Value memref) {
  SmallVector<Value> views;
  for (; memref; memref = getSource(memref))
    views.push_back(memref);
  return views;
}

SmallVector<Value> Write::getCoordinates() const {
  SmallVector<Value> coordinates = llvm::filter_to_vector(
      op->getOperands(), [](Value value) { return value.getType().isIndex(); });
  if (auto copy = dyn_cast<nvgpu::DeviceAsyncCopyOp>(op))
    coordinates = copy.getDstIndices();
  for (Value view : getViews(memref)) {
    if (auto slice = view.getDefiningOp<OffsetSizeAndStrideOpInterface>())
      llvm::append_range(coordinates, slice.getOffsets());
    else if (auto bytes = view.getDefiningOp<memref::ViewOp>())
      coordinates.push_back(bytes.getByteShift());
  }
  return coordinates;
}

SmallVector<Write> getWrites(Operation *within) {
  SmallVector<Write> writes;
  within->walk([&](MemoryEffectOpInterface op) {
    SmallVector<MemoryEffects::EffectInstance> effects;
    op.getEffects<MemoryEffects::Write>(effects);
    for (const MemoryEffects::EffectInstance &effect : effects)
      if (Value value = effect.getValue();
          value && isa<MemRefType>(value.getType()))
        writes.push_back({op, value});
  });
  return writes;
}

/// Whether the write is in a branch that only some threads take, and the buffer
/// is used outside that branch too.
static bool isOnBehalfOfOthers(const Write &write, Value root) {
  for (auto branch = write.op->getParentOfType<scf::IfOp>(); branch;
       branch = branch->getParentOfType<scf::IfOp>())
    if (dependsOnThread(branch.getCondition()) &&
        llvm::any_of(root.getUsers(), [&](Operation *user) {
          return !branch->isAncestor(user) && !isa<memref::DeallocOp>(user);
        }))
      return true;
  return false;
}

Memory getMemory(Value root) {
  auto type = cast<MemRefType>(root.getType());
  if (nvgpu::NVGPUDialect::hasSharedMemoryAddressSpace(type))
    return Memory::Shared;
  auto launch = root.getParentRegion()->getParentOfType<gpu::LaunchOp>();
  if (!launch || root.getDefiningOp<memref::GetGlobalOp>())
    return Memory::Global;
  bool isDivided = llvm::any_of(getWrites(launch), [&](const Write &write) {
    return getRoot(write.memref) == root &&
           (llvm::any_of(write.getCoordinates(), dependsOnThread) ||
            isOnBehalfOfOthers(write, root));
  });
  return isDivided && root.getDefiningOp<memref::AllocOp>() ? Memory::Shared
                                                            : Memory::Private;
}

static bool dependsOnIds(Value start, bool countsBlocks) {
  SetVector<Value> slice;
  slice.insert(start);
  for (size_t next = 0; next < slice.size(); ++next) {
    Value value = slice[next];
    Operation *op = value.getDefiningOp();
    op = op ? op : value.getParentBlock()->getParentOp();
    auto isAmong = [&](gpu::KernelDim3 ids) {
      return llvm::is_contained({ids.x, ids.y, ids.z}, value);
    };
    if (auto launch = dyn_cast<gpu::LaunchOp>(op)) {
      if (isAmong(launch.getThreadIds()) ||
          (countsBlocks && isAmong(launch.getBlockIds())))
        return true;
      continue;
    }
    if (isa<gpu::ThreadIdOp, gpu::LaneIdOp, gpu::SubgroupIdOp>(op) ||
        (countsBlocks && isa<gpu::BlockIdOp>(op)))
      return true;
    // What a loop carries has no bearing on its counter.
    if (auto loop = dyn_cast<scf::ForOp>(op);
        loop && value == loop.getInductionVar()) {
      slice.insert_range(ValueRange{loop.getLowerBound(), loop.getStep()});
      continue;
    }
    slice.insert_range(op->getOperands());
    for (Region &region : op->getRegions())
      for (Block &block : region)
        if (!isa<FunctionOpInterface>(op) && !block.empty())
          slice.insert_range(block.back().getOperands());
  }
  return false;
}

bool dependsOnThread(Value value) {
  return dependsOnIds(value, /*countsBlocks=*/false);
}

bool dependsOnThreadOrBlock(Value value) {
  return dependsOnIds(value, /*countsBlocks=*/true);
}

FailureOr<int64_t> countBytes(Value root) {
  auto type = cast<MemRefType>(root.getType());
  if (!type.hasStaticShape() || !type.getLayout().isIdentity() ||
      !type.getElementType().isIntOrIndexOrFloat())
    return emitError(root.getLoc())
           << "a buffer that a script makes for a gpu.launch must be dense, of "
              "numbers, and of a constant size, but this is "
           << type << "; pad it, or use tile sizes that divide";
  return type.getNumElements() * tile::getElementBytes(type.getElementType());
}

FailureOr<SharedPlan> SharedPlan::make(gpu::LaunchOp launch) {
  SetVector<Value> roots;
  launch.walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (isa<MemRefType>(operand.getType()))
        roots.insert(getRoot(operand));
  });

  SharedPlan plan;
  DenseMap<Attribute, int64_t> globals;
  for (Value root : roots) {
    if (getMemory(root) != Memory::Shared)
      continue;
    int64_t offset = llvm::alignTo(plan.bytes, kAlignment);
    if (auto global = root.getDefiningOp<memref::GetGlobalOp>())
      offset = globals.try_emplace(global.getNameAttr(), offset).first->second;
    FailureOr<int64_t> bytes = countBytes(root);
    if (failed(bytes))
      return failure();
    plan.offsets[root] = offset;
    plan.bytes = std::max(plan.bytes, offset + *bytes);
  }
  return plan;
}

} // namespace heddle::launch
