// Kernels are long, unrolled, and run for a moment, mostly in their models. So
// there is next to no optimization, which would cost more than it saves.

#include "verify/simulator/Jit.h"

#include "verify/simulator/Host.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/ExecutionEngine/Orc/RTDyldObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/SectionMemoryManager.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/IRBuilder.h"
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

std::string getEntryName(llvm::StringRef kernel) {
  return ("heddle.enter." + kernel).str();
}

/// Adds the `Jit::Function` that calls the kernel.
void addEntry(llvm::Function &kernel) {
  llvm::IRBuilder<> builder(kernel.getContext());
  llvm::Type *pointer = builder.getPtrTy();
  auto *entry = llvm::Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(), pointer, /*isVarArg=*/false),
      llvm::Function::ExternalLinkage, getEntryName(kernel.getName()),
      kernel.getParent());
  builder.SetInsertPoint(
      llvm::BasicBlock::Create(kernel.getContext(), "", entry));
  llvm::SmallVector<llvm::Value *> arguments;
  for (llvm::Argument &argument : kernel.args()) {
    llvm::Value *slot = builder.CreateConstGEP1_64(pointer, entry->getArg(0),
                                                   argument.getArgNo());
    arguments.push_back(builder.CreateLoad(argument.getType(),
                                           builder.CreateLoad(pointer, slot)));
  }
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
}

/// Does nothing if `code` is for this CPU.
llvm::Error compile(mlir::ModuleOp module, llvm::ArrayRef<std::string> kernels,
                    HostCode &code) {
  auto host = detectHost(llvm::CodeGenOptLevel::None);
  if (!host)
    return host.takeError();
  std::string cpu = host->getCPU() + " " + host->getFeatures().getString();
  if (code.cpu == cpu)
    return llvm::Error::success();
  auto machine = host->createTargetMachine();
  if (!machine)
    return machine.takeError();

  mlir::registerBuiltinDialectTranslation(*module.getContext());
  mlir::registerLLVMDialectTranslation(*module.getContext());
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated =
      mlir::translateModuleToLLVMIR(module, context);
  if (!translated)
    return llvm::createStringError("they do not translate to LLVM IR");
  int64_t stackBytes = 0;
  context.setDiagnosticHandlerCallBack(addStackSize, &stackBytes);
  for (llvm::Function &function : *translated)
    if (!function.isDeclaration())
      prepare(function);
  for (const std::string &name : std::set(kernels.begin(), kernels.end()))
    addEntry(*translated->getFunction(name));
  translated->setDataLayout((*machine)->createDataLayout());
  translated->setTargetTriple((*machine)->getTargetTriple());

  auto object = llvm::orc::SimpleCompiler(**machine)(*translated);
  if (!object)
    return object.takeError();
  code = {cpu, (*object)->getBuffer().str(), stackBytes};
  return llvm::Error::success();
}

/// This linker registers the code's unwind tables with no help from a runtime.
llvm::Expected<std::unique_ptr<llvm::orc::ObjectLayer>>
createLinker(llvm::orc::ExecutionSession &session) {
  return std::make_unique<llvm::orc::RTDyldObjectLinkingLayer>(
      session, [](const llvm::MemoryBuffer &) {
        return std::make_unique<llvm::SectionMemoryManager>();
      });
}

} // namespace

std::unique_ptr<Jit> Jit::create(mlir::ModuleOp module,
                                 const Instrumentation &instrumentation,
                                 llvm::ArrayRef<std::string> kernels,
                                 HostCode &code) {
  auto report = [&](llvm::Error error) {
    mlir::emitError(module.getLoc())
        << "cannot compile the kernels for the simulator: "
        << llvm::toString(std::move(error));
    return nullptr;
  };
  if (llvm::Error error = compile(module, kernels, code))
    return report(std::move(error));
  std::unique_ptr<Jit> jit(new Jit);
  jit->table = instrumentation.table.data();
  jit->stackBytes = code.stackBytes;
  if (llvm::Error error = jit->link(code.object, kernels))
    return report(std::move(error));
  return jit;
}

llvm::Error Jit::link(llvm::StringRef object,
                      llvm::ArrayRef<std::string> names) {
  namespace orc = llvm::orc;
  auto created =
      orc::LLJITBuilder().setObjectLinkingLayerCreator(createLinker).create();
  if (!created)
    return created.takeError();
  engine = std::move(*created);

  orc::SymbolMap symbols = getRoundingFunctions(
      {engine->getExecutionSession(), engine->getDataLayout()});
  symbols[engine->mangleAndIntern(kTableSymbol)] = {
      orc::ExecutorAddr::fromPtr(&table), llvm::JITSymbolFlags::Exported};
  if (llvm::Error error = engine->getMainJITDylib().define(
          orc::absoluteSymbols(std::move(symbols))))
    return error;
  if (llvm::Error error =
          engine->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)))
    return error;

  for (const std::string &name : names) {
    llvm::Expected<orc::ExecutorAddr> entry =
        engine->lookup(getEntryName(name));
    if (!entry)
      return entry.takeError();
    kernels[name] = entry->toPtr<Function>();
  }
  return llvm::Error::success();
}

Jit::Jit() = default;
Jit::~Jit() = default;

} // namespace heddle::simulator
