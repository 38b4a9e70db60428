// Ids, shuffles and the calling convention.

#include "gpu/amd/MatrixCores.h"
#include "gpu/amd/Models.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::amd {

/// The dies are dealt the blocks in turn. Renumbered, each has a run of them,
/// and so neighbouring tiles, which share operands in its L2.
static void keepNeighboursOnOneDie(gpu::BlockIdOp op) {
  ThreadBuilder b(op);
  b.setInsertionPointAfter(op);
  int64_t dies = b.getTarget().dies;
  auto uses = llvm::to_vector(llvm::make_pointer_range(op->getUses()));
  Value blocks = gpu::GridDimOp::create(b, gpu::Dimension::x);
  Value earlier =
      arith::MinUIOp::create(b, b.apply(b.dim(0) % dies, op.getResult()),
                             b.apply(b.dim(0) % dies, blocks));
  Value each = b.apply(b.dim(0).floorDiv(dies), blocks);
  Value first =
      arith::MulIOp::create(b, b.apply(b.dim(0) % dies, op.getResult()), each);
  Value number = b.apply(b.dim(0) + b.dim(1) + b.dim(2).floorDiv(dies),
                         {first, earlier, op.getResult()});
  for (OpOperand *use : uses)
    use->set(number);
}

/// Read from the first lane, it is in a scalar register.
static void lowerWaveId(gpu::SubgroupIdOp op, Value &id) {
  if (!id) {
    ThreadBuilder b(&op->getParentOfType<KernelOp>().getBody()->front());
    Value wave = b.i32(
        b.apply(b.dim(0).floorDiv(b.getTarget().warpSize), b.getThreadId()));
    id = arith::IndexCastUIOp::create(
        b, b.getIndexType(),
        ROCDL::ReadfirstlaneOp::create(b, b.getI32Type(), wave));
  }
  op.replaceAllUsesWith(id);
  op.erase();
}

/// No register holds the size of the grid. The kernel computes it as the
/// launcher does, and so needs none of the runtime's hidden arguments.
static void lowerGridSize(gpu::GridDimOp op) {
  ThreadBuilder b(op);
  ArrayRef<AffineExpr> limits = b.getKernel().getClusters().getResults();
  Value size = b.apply(limits.front());
  for (AffineExpr limit : limits.drop_front())
    size = arith::MinSIOp::create(b, size, b.apply(limit));
  op.replaceAllUsesWith(size);
  op.erase();
}

/// ds_bpermute takes four times the number of the lane to read.
static void lowerShuffle(gpu::ShuffleOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto i32 = [&](int64_t value) {
    return arith::ConstantIntOp::create(b, value, /*width=*/32);
  };
  Value lane = arith::RemUIOp::create(
      b, ROCDL::ThreadIdXOp::create(b, b.getI32Type()), op.getWidth());
  Value address = arith::MulIOp::create(
      b, arith::XOrIOp::create(b, lane, op.getOffset()), i32(4));
  op.getShuffleResult().replaceAllUsesWith(
      ROCDL::DsBpermuteOp::create(b, b.getI32Type(), address, op.getValue()));
  op.erase();
}

/// Reads an id once, at the top.
template <typename Id, typename Register>
static void lowerId(LLVM::LLVMFuncOp function) {
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  Value id = arith::IndexCastUIOp::create(b, b.getIndexType(),
                                          Register::create(b, b.getI32Type()));
  for (Id op : collect<Id>(function)) {
    op.replaceAllUsesWith(id);
    op.erase();
  }
}

namespace {

struct Model : Platform::ExternalModel<Model, AmdAttr> {
  llvm::Expected<RolePlan> planRoles(Attribute, int64_t,
                                     const Target &target) const {
    return refuse("{0} has no copy engine for a producer to drive; "
                  "transform.heddle.pipeline overlaps its copies without one",
                  target.name);
  }

  void lowerBlockOps(Attribute, KernelOp kernel) const {
    for (scf::ForOp loop : collect<scf::ForOp>(kernel))
      if (takeChoice<StaggerChoiceAttr>(loop))
        stagger(loop);
    lowerBarriers(kernel);
    useBufferLoads(kernel);
    Value wave;
    for (gpu::SubgroupIdOp op : collect<gpu::SubgroupIdOp>(kernel))
      lowerWaveId(op, wave);
    if (Target::of(kernel)->dies > 1 &&
        llvm::any_of(collect<CoordsOp>(kernel),
                     [](CoordsOp op) { return op.getGroup() > 1; }))
      llvm::for_each(collect<gpu::BlockIdOp>(kernel), keepNeighboursOnOneDie);
    llvm::for_each(collect<gpu::GridDimOp>(kernel), lowerGridSize);
  }

  /// V_PERM_B32. A selector has a byte for each byte of the result.
  Value pickFields(Attribute, ThreadBuilder &b, ValueRange words,
                   ValueRange bytes, Value mask, Value flip) const {
    Value selector = arith::OrIOp::create(
        b, arith::OrIOp::create(b, bytes[0], b.i32(0x40000)),
        arith::ShLIOp::create(b, bytes[1], b.i32(16)));
    Value both = LLVM::CallIntrinsicOp::create(
                     b, b.getI32Type(), b.getStringAttr("llvm.amdgcn.perm"),
                     ValueRange{words[1], words[0], selector})
                     .getResult(0);
    return arith::XOrIOp::create(b, arith::AndIOp::create(b, both, mask), flip);
  }

  void finishKernel(Attribute, LLVM::LLVMFuncOp function,
                    LaunchAttr launch) const {
    Builder b(function.getContext());
    auto *rocdl = b.getContext()->getLoadedDialect<ROCDL::ROCDLDialect>();
    rocdl->getKernelAttrHelper().setAttr(function, b.getUnitAttr());
    rocdl->getFlatWorkGroupSizeAttrHelper().setAttr(
        function,
        b.getStringAttr(llvm::formatv("{0},{0}", launch.getThreads())));
    rocdl->getReqdWorkGroupSizeAttrHelper().setAttr(
        function, b.getDenseI32ArrayAttr({int32_t(launch.getThreads()), 1, 1}));
    llvm::for_each(collect<gpu::ShuffleOp>(function), lowerShuffle);
    lowerId<gpu::ThreadIdOp, ROCDL::ThreadIdXOp>(function);
    lowerId<gpu::BlockIdOp, ROCDL::BlockIdXOp>(function);
    lowerFloatOps(function);
  }

  FailureOr<GeneratedCode> generateCode(Attribute, ModuleOp threads,
                                        const Target &target,
                                        CodeLevel level) const {
    return generateHsaco(threads, target, level);
  }
};

} // namespace

void attachPlatform(MLIRContext &context) {
  AmdAttr::attachInterface<Model>(context);
}

} // namespace heddle::amd
