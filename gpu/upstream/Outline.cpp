// A kernel has one dimension, and no memrefs among its parameters. So ids are
// computed from the linear ones, and each root is rebuilt from its address.

#include "gpu/analysis/Sizes.h"
#include "gpu/builder/Program.h"
#include "gpu/threads/Addresses.h"
#include "gpu/threads/ThreadBuilder.h"
#include "gpu/upstream/Buffers.h"
#include "gpu/upstream/Passes.h"
#include "gpu/upstream/Thread.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::launch {
namespace {

/// The manifest's buffers: the arguments, the results, and then the others.
class GlobalBuffers {
public:
  explicit GlobalBuffers(func::FuncOp function);

  FailureOr<int64_t> getPosition(Value root);

private:
  func::FuncOp function;
  DenseMap<llvm::PointerUnion<Attribute, Value>, int64_t> positions;
};

class Outliner {
public:
  Outliner(gpu::LaunchOp launch, Operation *end, GlobalBuffers &buffers,
           const Sizes &sizes, SharedPlan shared)
      : launch(launch), b(end), buffers(buffers), sizes(sizes),
        shared(std::move(shared)) {}

  LogicalResult run();

private:
  void mapIds(Value linear, gpu::KernelDim3 ids, gpu::KernelDim3 counts,
              gpu::KernelDim3 operands);
  /// Gives a root, or a value from before the launch, a stand-in at the top.
  LogicalResult import(Value value);
  FailureOr<Value> getAddress(Value root);
  Value buildMemRef(Value root, Value address);

  gpu::LaunchOp launch;
  ThreadBuilder b;
  GlobalBuffers &buffers;
  const Sizes &sizes;
  SharedPlan shared;
  IRMapping mapping;
};

} // namespace

GlobalBuffers::GlobalBuffers(func::FuncOp function) : function(function) {
  for (Value value : llvm::concat<Value>(
           ValueRange(function.getArguments()),
           ValueRange(function.front().getTerminator()->getOperands())))
    positions.try_emplace(value, positions.size());
}

FailureOr<int64_t> GlobalBuffers::getPosition(Value root) {
  auto name = root.getDefiningOp<memref::GetGlobalOp>();
  auto [entry, isNew] = positions.try_emplace(
      name ? OpFoldResult(name.getNameAttr()) : root, positions.size());
  if (!isNew)
    return entry->second;
  if (failed(countBytes(root)))
    return failure();

  ElementsAttr value;
  if (name)
    value = SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
                name, name.getNameAttr())
                .getConstantInitValue();
  auto type = cast<MemRefType>(root.getType());
  OpBuilder b(function);
  BufferOp::create(b, root.getLoc(), entry->second,
                   getLaunchMap(b.getAffineConstantExpr(type.getNumElements())),
                   type.getElementType(), value);
  return entry->second;
}

static bool isRoot(Value value) {
  return isa<MemRefType>(value.getType()) &&
         (isa_and_present<memref::AllocOp, memref::AllocaOp,
                          memref::GetGlobalOp>(value.getDefiningOp()) ||
          (isa<BlockArgument>(value) &&
           isa<func::FuncOp, gpu::LaunchOp>(
               value.getParentBlock()->getParentOp())));
}

void Outliner::mapIds(Value linear, gpu::KernelDim3 ids, gpu::KernelDim3 counts,
                      gpu::KernelDim3 operands) {
  int64_t stride = 1;
  for (auto [id, count, size] :
       llvm::zip(toArray(ids), toArray(counts), getSizes(operands))) {
    mapping.map(id, b.apply(b.dim(0).floorDiv(stride) % size, linear));
    mapping.map(count, b.index(size));
    stride *= size;
  }
}

FailureOr<Value> Outliner::getAddress(Value root) {
  if (auto *offset = shared.offsets.find(root); offset != shared.offsets.end())
    return b.getSharedPointer(b.index(offset->second));
  if (getMemory(root) == Memory::Global) {
    FailureOr<int64_t> position = buffers.getPosition(root);
    if (failed(position))
      return failure();
    return b.getGlobalPointer(*position);
  }
  FailureOr<int64_t> bytes = countBytes(root);
  if (failed(bytes))
    return failure();
  return LLVM::AllocaOp::create(b, getStackPointerType(b), b.getI8Type(),
                                b.i64(*bytes), kChunkBytes)
      .getResult();
}

Value Outliner::buildMemRef(Value root, Value address) {
  auto type = cast<MemRefType>(root.getType());
  auto space = dyn_cast_if_present<IntegerAttr>(type.getMemorySpace());
  address = b.createOrFold<LLVM::AddrSpaceCastOp>(
      b.getType<LLVM::LLVMPointerType>(space ? space.getInt() : 0), address);
  auto first = MemRefType::get({}, type.getElementType(), AffineMap(), space);
  Value descriptor = MemRefDescriptor::fromStaticShape(
      b, b.getLoc(), LLVMTypeConverter(b.getContext()), first, address);

  Storage storage = Storage::getExternal(/*buffer=*/0, root, sizes);
  auto evaluate = [&](AffineExpr number) {
    return getAsOpFoldResult(b.apply(number));
  };
  auto extents = llvm::map_to_vector(storage.sizes, evaluate);
  auto strides = llvm::map_to_vector(storage.strides, evaluate);
  OpFoldResult offset = evaluate(storage.offset);
  return memref::ReinterpretCastOp::create(
      b, type,
      UnrealizedConversionCastOp::create(b, first, descriptor).getResult(0),
      offset, extents, strides);
}

LogicalResult Outliner::import(Value value) {
  if (mapping.contains(value))
    return success();
  Operation *op = value.getDefiningOp();
  if (isRoot(value)) {
    FailureOr<Value> address = getAddress(value);
    if (failed(address) || (op && failed(countBytes(value))))
      return failure();
    mapping.map(value, buildMemRef(value, *address));
  } else if (!op) {
    // A scalar argument is a buffer of one element.
    Value address =
        b.getGlobalPointer(cast<BlockArgument>(value).getArgNumber());
    Value run =
        LLVM::LoadOp::create(b, b.getRunType(value.getType(), 1), address);
    mapping.map(value, b.splitRun(run, value.getType()).front());
  } else {
    for (Value operand : op->getOperands())
      if (failed(import(operand)))
        return failure();
    b.clone(*op, mapping);
  }
  return success();
}

LogicalResult Outliner::run() {
  mapIds(gpu::BlockIdOp::create(b, gpu::Dimension::x), launch.getBlockIds(),
         launch.getGridSize(), launch.getGridSizeOperandValues());
  mapIds(b.getThreadId(), launch.getThreadIds(), launch.getBlockSize(),
         launch.getBlockSizeOperandValues());

  SmallVector<OpOperand *> imported;
  for (Operation *op : collect<Operation *>(launch))
    for (OpOperand &operand : op->getOpOperands())
      if (op != launch && !isa<memref::DeallocOp>(op) &&
          (isRoot(operand.get()) ||
           !launch.getBody().isAncestor(operand.get().getParentRegion())))
        imported.push_back(&operand);
  for (OpOperand *operand : imported)
    if (failed(import(operand->get())))
      return failure();
  for (OpOperand *operand : imported)
    operand->set(mapping.lookup(operand->get()));
  for (auto op : collect<memref::DeallocOp>(launch))
    op.erase();
  for (Operation &op : launch.getBody().front().without_terminator())
    b.clone(op, mapping);

  for (Operation *op : collect<Operation *>(b.getKernel())) {
    b.setInsertionPoint(op);
    b.setLoc(op->getLoc());
    if (isa<gpu::LaneIdOp>(op)) {
      op->getResult(0).replaceAllUsesWith(
          b.apply(b.dim(0) % b.getTarget().warpSize, b.getThreadId()));
    } else if (isa<gpu::BarrierOp>(op)) {
      // On AMD, a tile's barrier orders shared memory alone.
      auto fence = [&](LLVM::AtomicOrdering ordering) {
        if (b.getTarget().vendor == Vendor::AMD)
          LLVM::FenceOp::create(b, ordering, "workgroup");
      };
      fence(LLVM::AtomicOrdering::release);
      BarrierOp::create(b);
      fence(LLVM::AtomicOrdering::acquire);
    } else if (op->getNumResults() != 1 || !isRoot(op->getResult(0))) {
      continue;
    }
    op->erase();
  }
  return success();
}

static int64_t getVolume(gpu::KernelDim3 sizes) {
  return llvm::product_of(getSizes(sizes));
}

/// Kernels know address spaces by their numbers, which the vendors share.
static void numberAddressSpaces(Operation *root) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](gpu::AddressSpaceAttr space) -> Attribute {
    int number = space.getValue() == gpu::AddressSpace::Workgroup ? 3
                 : space.getValue() == gpu::AddressSpace::Global  ? 1
                                                                  : 0;
    return Builder(space.getContext()).getI64IntegerAttr(number);
  });
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

LogicalResult outlineKernels(func::FuncOp function) {
  numberAddressSpaces(function->getParentOp());
  FailureOr<Sizes> sizes = Sizes::infer(function);
  if (failed(sizes))
    return failure();
  GlobalBuffers buffers(function);
  for (auto [index, launch] :
       llvm::enumerate(function.getOps<gpu::LaunchOp>())) {
    FailureOr<SharedPlan> shared = SharedPlan::make(launch);
    if (failed(shared))
      return failure();
    OpBuilder b(function);
    AffineExpr blocks =
        b.getAffineConstantExpr(getVolume(launch.getGridSizeOperandValues()));
    auto kernel = KernelOp::create(b, launch.getLoc(),
                                   getKernelName(function, int64_t(index)),
                                   getLaunchMap(blocks), AffineMapAttr());
    kernel.setThreads(getVolume(launch.getBlockSizeOperandValues()));
    kernel.setSharedBytes(shared->bytes);
    b.createBlock(&kernel.getRegion());
    Operation *end = gpu::TerminatorOp::create(b, launch.getLoc());
    if (failed(Outliner(launch, end, buffers, *sizes, *shared).run()))
      return failure();
    end->erase();
  }
  function.erase();
  return success();
}

} // namespace heddle::launch
