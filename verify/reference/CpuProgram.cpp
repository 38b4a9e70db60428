// A lowered payload as machine code, and the services that it calls.

#include "verify/reference/CpuProgram.h"

#include "runtime/bundle/ElementType.h"
#include "support/Error.h"
#include "verify/reference/CpuLowering.h"
#include "verify/reference/Interval.h"
#include "verify/simulator/Host.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Passes/PassBuilder.h"

#include <csetjmp>

using namespace llvm;

namespace heddle::reference {

Heap::~Heap() {
  for (void *block : blocks)
    std::free(block);
}

void *Heap::allocate(size_t bytes) {
  constexpr size_t kAlignment = 256;
  if (bytes > size_t(INT64_MAX))
    return nullptr;
  void *block = std::aligned_alloc(kAlignment, alignTo(bytes + 1, kAlignment));
  if (block)
    blocks.insert(std::memset(block, 0xff, bytes));
  return block;
}

void Heap::release(void *block) {
  if (blocks.erase(block))
    std::free(block);
}

namespace {

/// The call in progress. No exception can unwind compiled code, so a failure
/// jumps out of it.
struct Call {
  Heap *heap;
  std::jmp_buf exit;
  int64_t message;
};
thread_local Call current;

constexpr int64_t kOutOfMemory = -1;
constexpr StringLiteral kPackedEntry = "heddle_packed_entry";

[[noreturn]] void fail(int64_t message) {
  current.message = message;
  std::longjmp(current.exit, 1);
}

void *allocate(size_t bytes) {
  void *block = current.heap->allocate(bytes);
  if (!block)
    fail(kOutOfMemory);
  return block;
}

void release(void *block) { current.heap->release(block); }

double decode(runtime::ElementType type, int32_t bits) {
  auto byte = std::byte(bits);
  return runtime::loadElement(type, &byte);
}

int32_t encode(runtime::ElementType type, double value) {
  std::byte byte;
  runtime::storeElement(type, &byte, value);
  return int32_t(byte);
}

Error defineServices(orc::LLJIT &jit) {
  orc::SymbolMap symbols = simulator::getRoundingFunctions(
      {jit.getExecutionSession(), jit.getDataLayout()});
  auto define = [&](StringRef name, auto *function) {
    symbols[jit.mangleAndIntern(name)] = {orc::ExecutorAddr::fromPtr(function),
                                          JITSymbolFlags::Exported};
  };
  define(kFail, fail);
  define(kDecode, decode);
  define(kEncode, encode);
  define(kRound, roundInMode);
  define("_mlir_memref_to_llvm_alloc", allocate);
  define("_mlir_memref_to_llvm_free", release);
  return jit.getMainJITDylib().define(orc::absoluteSymbols(symbols));
}

/// Adds a function that calls `kEntry` with the pointers in an array, and hides
/// every other.
void addPackedEntry(Module &module) {
  for (Function &function : module)
    if (!function.isDeclaration())
      function.setLinkage(Function::InternalLinkage);
  IRBuilder<> builder(module.getContext());
  Type *pointer = builder.getPtrTy();
  Function *packed =
      Function::Create(FunctionType::get(builder.getVoidTy(), pointer, false),
                       Function::ExternalLinkage, kPackedEntry, module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", packed));
  Function *entry = module.getFunction(kEntry);
  SmallVector<Value *> arguments;
  for (unsigned i = 0; i < entry->arg_size(); ++i)
    arguments.push_back(builder.CreateLoad(
        pointer, builder.CreateConstGEP1_32(pointer, packed->getArg(0), i)));
  builder.CreateCall(entry, arguments);
  builder.CreateRetVoid();
}

/// Vectorizes the innermost loops, and little else: compiling takes longer than
/// most runs do.
Error optimize(Module &module, TargetMachine &machine) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(&machine);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);
  ModulePassManager passes;
  if (Error error = builder.parsePassPipeline(
          passes, "function(sroa,early-cse,instsimplify,simplifycfg,"
                  "loop-mssa(loop-rotate,licm),"
                  "loop-vectorize<interleave-forced-only>,instsimplify,adce,"
                  "simplifycfg)"))
    return error;
  passes.run(module, modules);
  return Error::success();
}

Expected<std::unique_ptr<orc::LLJIT>> load(orc::ThreadSafeModule code) {
  auto host = simulator::detectHost(CodeGenOptLevel::Less);
  if (!host)
    return host.takeError();
  auto machine = host->createTargetMachine();
  if (!machine)
    return machine.takeError();
  Module &module = *code.getModuleUnlocked();
  module.setDataLayout((*machine)->createDataLayout());
  module.setTargetTriple((*machine)->getTargetTriple());
  addPackedEntry(module);
  if (Error error = optimize(module, **machine))
    return error;

  auto jit = orc::LLJITBuilder().setJITTargetMachineBuilder(*host).create();
  if (!jit)
    return jit;
  if (Error error = defineServices(**jit))
    return error;
  if (Error error = (*jit)->addIRModule(std::move(code)))
    return error;
  return jit;
}

} // namespace

std::unique_ptr<CpuProgram>
CpuProgram::compile(mlir::ModuleOp module, std::vector<std::string> messages) {
  mlir::registerBuiltinDialectTranslation(*module.getContext());
  mlir::registerLLVMDialectTranslation(*module.getContext());
  auto context = std::make_unique<LLVMContext>();
  std::unique_ptr<Module> code =
      mlir::translateModuleToLLVMIR(module, *context);
  if (!code)
    return nullptr;

  auto report = [&](Error error) {
    mlir::emitError(module.getLoc(), "cannot compile for the CPU: ")
        << toString(std::move(error));
    return nullptr;
  };
  auto jit = load({std::move(code), std::move(context)});
  if (!jit)
    return report(jit.takeError());
  auto entry = (*jit)->lookup(kPackedEntry);
  if (!entry)
    return report(entry.takeError());
  auto program = std::make_unique<CpuProgram>();
  program->jit = std::move(*jit);
  program->entry = entry->toPtr<void(void *const *)>();
  program->messages = std::move(messages);
  return program;
}

CpuProgram::~CpuProgram() = default;

void CpuProgram::call(ArrayRef<void *> arguments, Heap &heap) const {
  current.heap = &heap;
  if (setjmp(current.exit) == 0)
    return entry(arguments.data());
  throw runtime::Error(current.message == kOutOfMemory
                           ? "the payload needs more memory than the host has"
                           : messages[current.message]);
}

} // namespace heddle::reference
