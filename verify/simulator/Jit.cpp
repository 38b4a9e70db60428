// Kernels are long, unrolled, and run for a moment, mostly in their models. So
// there is next to no optimization, which would cost more than it saves.

#include "verify/simulator/Jit.h"

#include "verify/simulator/Host.h"

#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/Local.h"

namespace heddle::simulator {
namespace {

/// All ones, like memory that has no value yet.
llvm::Constant *getPoisonPattern(llvm::Type *type) {
  if (auto *structType = llvm::dyn_cast<llvm::StructType>(type))
    return llvm::ConstantStruct::get(
        structType,
        llvm::map_to_vector(structType->elements(), getPoisonPattern));
  if (type->isIntOrIntVectorTy() || type->isFPOrFPVectorTy())
    return llvm::Constant::getAllOnesValue(type);
  return llvm::Constant::getNullValue(type);
}

/// Instruction selection takes time quadratic in the length of a block, and a
/// thread's part of a tile is unrolled into one.
void splitLongBlocks(llvm::Function &function) {
  constexpr int kMostInstructions = 400;
  for (llvm::BasicBlock &block : function) {
    int count = 0;
    for (llvm::Instruction &instruction :
         llvm::make_range(block.getFirstNonPHIOrDbgOrAlloca(), block.end())) {
      if (++count > kMostInstructions) {
        block.splitBasicBlock(&instruction);
        break;
      }
    }
  }
}

void prepare(llvm::Function &function) {
  // Among those that go are the GPU's name, and any promise not to unwind.
  function.setAttributes({});
  // The code generator then reports the size of the frame.
  function.addFnAttr("warn-stack-size", "0");

  // An undefined value would be whatever a register held: often zero.
  for (llvm::Instruction &instruction : llvm::instructions(function)) {
    if (auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
        call && !call->getIntrinsicID())
      call->setAttributes({});
    for (llvm::Use &use : instruction.operands())
      if (llvm::isa<llvm::UndefValue>(use) &&
          !llvm::isa<llvm::ShuffleVectorInst>(instruction))
        use.set(getPoisonPattern(use->getType()));
  }

  // Mostly, this takes apart accumulators that were only just put together.
  for (llvm::BasicBlock &block : function)
    llvm::SimplifyInstructionsInBlock(&block);
  splitLongBlocks(function);
}

void addStackSize(const llvm::DiagnosticInfo *diagnostic, void *total) {
  if (auto *frame = llvm::dyn_cast<llvm::DiagnosticInfoStackSize>(diagnostic))
    *static_cast<int64_t *>(total) += frame->getStackSize();
}

llvm::Expected<std::unique_ptr<llvm::TargetMachine>> createHostMachine() {
  auto host = detectHost(llvm::CodeGenOptLevel::None);
  if (!host)
    return host.takeError();
  return host->createTargetMachine();
}

} // namespace

std::unique_ptr<Jit> Jit::compile(mlir::ModuleOp module,
                                  llvm::ArrayRef<std::string> kernels) {
  mlir::registerBuiltinDialectTranslation(*module.getContext());
  mlir::registerLLVMDialectTranslation(*module.getContext());
  std::unique_ptr<Jit> jit(new Jit);
  auto report = [&](llvm::Error error) {
    mlir::emitError(module.getLoc())
        << "cannot compile the kernels for the simulator: "
        << llvm::toString(std::move(error));
    return nullptr;
  };

  auto translate = [&](mlir::Operation *op, llvm::LLVMContext &context) {
    std::unique_ptr<llvm::Module> host =
        mlir::translateModuleToLLVMIR(op, context);
    if (!host)
      return host;
    context.setDiagnosticHandlerCallBack(addStackSize, &jit->stackBytes);
    for (llvm::Function &function : *host)
      if (!function.isDeclaration())
        prepare(function);
    return host;
  };
  mlir::ExecutionEngineOptions options;
  options.llvmModuleBuilder = translate;
  options.enableGDBNotificationListener = false;
  options.enablePerfNotificationListener = false;

  auto machine = createHostMachine();
  if (!machine)
    return report(machine.takeError());
  auto engine =
      mlir::ExecutionEngine::create(module, options, std::move(*machine));
  if (!engine)
    return report(engine.takeError());
  jit->engine = std::move(*engine);
  jit->engine->registerSymbols(getRoundingFunctions);

  for (const std::string &name : kernels) {
    llvm::Expected<Function> function = jit->engine->lookupPacked(name);
    if (!function)
      return report(function.takeError());
    jit->kernels[name] = *function;
  }
  return jit;
}

Jit::~Jit() = default;

} // namespace heddle::simulator
