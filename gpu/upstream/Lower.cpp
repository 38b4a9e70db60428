// The way from launches to per-thread IR, most of which is upstream's.

#include "gpu/blocks/Passes.h"
#include "gpu/upstream/Passes.h"
#include "gpu/upstream/Thread.h"

#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/Affine/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/Transforms/Passes.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using heddle::tile::collect;

namespace heddle::launch {

bool hasLaunch(ModuleOp payload) {
  return !collect<gpu::LaunchOp>(payload).empty();
}

/// Bufferization copies tiles onto themselves, through views that only look
/// different. Each round uncovers those of one more level of loops.
static LogicalResult tidy(ModuleOp payload) {
  constexpr int kMostRounds = 16;
  PassManager passes(payload.getContext());
  passes.addPass(createCSEPass());
  passes.addPass(createCanonicalizerPass());
  size_t before = 0;
  for (int round = 0; round < kMostRounds; ++round) {
    if (failed(passes.run(payload)))
      return failure();
    size_t after = collect<Operation *>(payload).size();
    if (std::exchange(before, after) == after)
      break;
  }
  return success();
}

/// Replaces the ops that ask for an id or a size with the launch's own values.
static void useLaunchArguments(gpu::LaunchOp launch) {
  auto replace = [](auto op, gpu::KernelDim3 values) {
    op.replaceAllUsesWith(toArray(values)[size_t(op.getDimension())]);
    op.erase();
  };
  for (Operation *op : collect<Operation *>(launch))
    TypeSwitch<Operation *>(op)
        .Case([&](gpu::ThreadIdOp id) { replace(id, launch.getThreadIds()); })
        .Case([&](gpu::BlockIdOp id) { replace(id, launch.getBlockIds()); })
        .Case([&](gpu::BlockDimOp id) { replace(id, launch.getBlockSize()); })
        .Case([&](gpu::GridDimOp id) { replace(id, launch.getGridSize()); });
}

/// The instruction would cut its operands short, instead of rounding them.
static void roundToTf32(nvgpu::MmaSyncOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  for (OpOperand &operand : op->getOpOperands().take_front(2)) {
    SmallVector<Value> elements =
        vector::ToElementsOp::create(b, operand.get()).getElements();
    for (Value &element : elements)
      element = arith::BitcastOp::create(
          b, b.getF32Type(),
          NVVM::ConvertFloatToTF32Op::create(b, b.getI32Type(), element,
                                             NVVM::FPRoundingMode::RNA));
    operand.set(
        vector::FromElementsOp::create(b, operand.get().getType(), elements));
  }
}

static LogicalResult lowerBodies(ModuleOp payload, const Target &target) {
  MLIRContext *context = payload.getContext();
  // Upstream would call the host's `memrefCopy`.
  for (auto copy : collect<memref::CopyOp>(payload)) {
    OpBuilder b(copy);
    linalg::CopyOp::create(b, copy.getLoc(), copy.getSource(),
                           copy.getTarget());
    copy.erase();
  }
  for (auto product : collect<nvgpu::MmaSyncOp>(payload))
    if (product.getTf32Enabled().value_or(false))
      roundToTf32(product);
  RewritePatternSet reductions(context);
  vector::populateVectorMaskLoweringPatternsForSideEffectingOps(reductions);
  vector::populateVectorMultiReductionLoweringPatterns(
      reductions, vector::VectorMultiReductionLowering::InnerParallel);
  if (failed(applyPatternsGreedily(payload, std::move(reductions))))
    return emitError(payload.getLoc(),
                     "the lowering of reductions did not end");

  PassManager passes(context);
  passes.addPass(createForallToForLoopPass());
  passes.addPass(createConvertLinalgToLoopsPass());
  if (failed(passes.run(payload)))
    return failure();
  for (auto kernel : payload.getOps<tile::KernelOp>())
    for (auto expand : {tile::expandCompound, tile::roundOnce, tile::expandFp8,
                        tile::expandMath})
      if (failed(expand(kernel, target)))
        return failure();

  passes.clear();
  passes.addPass(createConvertVectorToSCFPass(
      VectorTransferToSCFOptions().enableFullUnroll()));
  passes.addPass(memref::createExpandStridedMetadataPass());
  passes.addPass(affine::createAffineExpandIndexOpsAsAffinePass());
  passes.addPass(createCanonicalizerPass());
  passes.addPass(createLowerAffinePass());
  passes.addPass(createConvertNVGPUToNVVMPass());
  passes.addPass(createConvertVectorToLLVMPass());
  passes.addPass(createFinalizeMemRefToLLVMConversionPass());
  passes.addPass(createReconcileUnrealizedCastsPass());
  return passes.run(payload);
}

static LogicalResult checkDialects(Operation *root, const Target &target,
                                   function_ref<bool(Operation *)> isAllowed) {
  for (Operation *op : collect<Operation *>(root))
    if (!isAllowed(op))
      return emitError(op->getLoc()) << "cannot compile " << op->getName()
                                     << " in a gpu.launch for " << target.name;
  return success();
}

static bool isFrom(Operation *op, std::initializer_list<StringRef> dialects) {
  return llvm::is_contained(dialects, op->getName().getDialectNamespace());
}

LogicalResult lowerLaunches(ModuleOp payload, const Target &target) {
  if (!hasLaunch(payload))
    return success();
  auto functions = llvm::to_vector(payload.getOps<func::FuncOp>());
  if (functions.size() != 1 || !functions[0].getBody().hasOneBlock())
    return emitError(payload.getLoc())
           << "expected one function, with one block, to compile";
  func::FuncOp function = functions[0];
  llvm::for_each(collect<gpu::LaunchOp>(function), useLaunchArguments);
  if (failed(tidy(payload)) || failed(separateBuffers(function)) ||
      failed(tidy(payload)) || failed(launchHostOps(function)))
    return failure();

  auto suitsTarget = [&](Operation *op) {
    if (isFrom(op, {"nvgpu", "nvvm"}))
      return target.vendor == Vendor::NVIDIA;
    return op->getParentOp() == function || !isa<gpu::LaunchOp>(op);
  };
  for (auto launch : function.getOps<gpu::LaunchOp>())
    if (failed(checkDialects(launch, target, suitsTarget)) ||
        failed(checkLimits(launch, target)) ||
        failed(checkThreads(launch, target)))
      return failure();

  if (failed(outlineKernels(function)))
    return failure();
  for (auto global : collect<memref::GlobalOp>(payload))
    global.erase();
  if (failed(lowerBodies(payload, target)))
    return failure();
  return checkDialects(payload, target, [](Operation *op) {
    return isa<gpu::ThreadIdOp, gpu::BlockIdOp>(op) ||
           isFrom(op, {"builtin", "tile", "arith", "math", "scf", "cf", "ub",
                       "llvm", "nvvm"});
  });
}

} // namespace heddle::launch
