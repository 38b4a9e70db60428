// The stages of the lowering, as a table and as passes.

#include "gpu/Compiler.h"
#include "gpu/Registration.h"
#include "gpu/blocks/Passes.h"
#include "gpu/builder/Program.h"
#include "gpu/threads/Passes.h"
#include "gpu/upstream/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {
namespace {

struct Stage {
  StringLiteral name, description;
  LogicalResult (*run)(ModuleOp, const Target &);
};

} // namespace

template <auto Run>
static LogicalResult onEach(ModuleOp module, const Target &target) {
  using Op = typename llvm::function_traits<decltype(Run)>::template arg_t<0>;
  for (Op op : llvm::make_early_inc_range(module.getOps<Op>()))
    if (failed(Run(op, target)))
      return failure();
  return success();
}

/// A script's own launches wait for the stage at which they join.
static LogicalResult build(ModuleOp module, const Target &target) {
  return launch::hasLaunch(module) ? success() : buildTiles(module, target);
}

static constexpr Stage kStages[] = {
    {"build", "Turn scheduled tensors into kernels of tile IR", build},
    {"partial-sums", "Sum fp8 products in f32, step by step",
     onEach<sumInParts>},
    {"layouts", "Give register tiles their layouts", onEach<mapToThreads>},
    {"hoist", "Bring an unchanging operand in before its loop",
     onEach<hoistOperands>},
    {"skip", "Leave out masked steps, and make masks cheap",
     onEach<skipMasked>},
    {"exponents", "Shift and scale each score in one instruction",
     onEach<fuseExponents>},
    {"rings", "Queue asynchronous copies", onEach<queueCopies>},
    {"fetch", "Load the epilogue's operands early", onEach<fetchAhead>},
    {"clusters", "Form clusters, and multicast", onEach<formClusters>},
    {"stream", "Share the last wave's steps along K", onEach<streamK>},
    {"persist", "Loop over tiles", onEach<persist>},
    {"exchange", "Reduce and convert through shared memory",
     onEach<exchangeBetweenWarps>},
    {"roles", "Move copies to a producer", onEach<specializeWarps>},
    {"scales", "Let loads of scales run ahead", onEach<carryScales>},
    {"pipeline", "Let copies run ahead", onEach<pipeline>},
    {"skew", "Let a chain's second product lag behind its first",
     onEach<overlapProducts>},
    {"teams", "Alternate between teams of consumers", onEach<alternateTiles>},
    {"overlap", "Launch kernels early", overlapLaunches},
    {"staging", "Store through shared memory", onEach<stageResult>},
    {"vector-copies", "Expand copies through registers",
     onEach<expandVectorCopies>},
    {"prefetch", "Let copies through registers run ahead", onEach<prefetch>},
    {"barriers", "Derive barriers and waits", onEach<placeBarriers>},
    {"tensor-memory",
     "Queue sums in tensor memory, and give their instructions a role",
     onEach<useTensorMemory>},
    {"fma", "Expand products into multiply-adds", onEach<expandFma>},
    {"compound", "Expand the scalar ops that LLVM lacks",
     onEach<expandCompound>},
    {"rounding", "Round each conversion once", onEach<roundOnce>},
    {"fp8", "Compute on fp8 in f32", onEach<expandFp8>},
    {"math", "Expand math functions", onEach<expandMath>},
    {"simplify", "Fold, and compose index arithmetic", onEach<simplify>},
    {"shared", "Lay out shared memory", onEach<layOutShared>},
    {"peel", "Take a sum's first step out of its loop", onEach<peelFirstStep>},
    {"mma", "Emit matrix instructions", onEach<lowerProducts>},
    {"copies", "Emit asynchronous copies", onEach<lowerCopies>},
    {"launches", "Make a kernel of each gpu.launch", launch::lowerLaunches},
    {"sync", "Emit barriers and roles", onEach<lowerBlockOps>},
    {"distribute", "Split register tiles between threads", onEach<distribute>},
    {"fields", "Convert small integers to floats by their bits",
     onEach<convertFields>},
    {"integers", "Round each wide integer to bf16 once",
     onEach<roundIntegersOnce>},
    {"abi", "Make each kernel a function", onEach<makeFunction>},
    {"threads", "Convert to the llvm dialect", onEach<convertToLLVM>},
};

static void addDialects(DialectRegistry &registry) {
  registry.insert<TileDialect, cf::ControlFlowDialect, gpu::GPUDialect,
                  LLVM::LLVMDialect, math::MathDialect, NVVM::NVVMDialect,
                  scf::SCFDialect>();
}

namespace {

class StagePass : public PassWrapper<StagePass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(StagePass)

  explicit StagePass(const Stage &stage)
      : stage(stage), argument(("tile-" + stage.name).str()) {}

  StringRef getName() const override { return argument; }
  StringRef getArgument() const override { return argument; }
  StringRef getDescription() const override { return stage.description; }
  void getDependentDialects(DialectRegistry &registry) const override {
    addDialects(registry);
  }

  void runOnOperation() override {
    const Target *target = Target::of(getOperation());
    if (!target)
      emitError(getOperation().getLoc())
          << "the lowering needs a target; give the module a "
          << Target::kAttrName << " attribute";
    if (!target || failed(stage.run(getOperation(), *target)))
      signalPassFailure();
  }

private:
  const Stage &stage;
  std::string argument;
};

} // namespace

SmallVector<StringRef> getLoweringStages() {
  return llvm::map_to_vector(
      kStages, [](const Stage &stage) -> StringRef { return stage.name; });
}

static void addStages(OpPassManager &passes, StringRef last) {
  for (const Stage &stage : kStages) {
    passes.addPass(std::make_unique<StagePass>(stage));
    if (stage.name == last)
      return;
  }
}

LogicalResult lowerToStage(ModuleOp payload, const Target &target,
                           StringRef stage) {
  if (failed(report(payload.getLoc(),
                    getPlatform(payload.getContext(), target).takeError())))
    return failure();
  target.attachTo(payload);
  PassManager passes(payload.getContext());
  addStages(passes, stage);
  return passes.run(payload);
}

void registerTileDialect(DialectRegistry &registry) { addDialects(registry); }

void registerLoweringPasses() {
  for (const Stage &stage : kStages)
    registerPass([&stage] { return std::make_unique<StagePass>(stage); });
  PassPipelineRegistration<>("tile-lower",
                             "Lower scheduled tensors to per-thread IR",
                             [](OpPassManager &passes) {
                               addStages(passes, getLoweringStages().back());
                             });
}

} // namespace heddle
