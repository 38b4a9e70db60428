#include "gpu/threads/CodeGenerator.h"

#include "mlir/ExecutionEngine/OptUtils.h"
#include "mlir/IR/Builders.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;

namespace heddle {

namespace {

/// Makes diagnostics of LLVM's errors. Its own handler would end the process.
struct ErrorForwarder : llvm::DiagnosticHandler {
  explicit ErrorForwarder(Location loc) : loc(loc) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo &info) override {
    if (info.getSeverity() != llvm::DS_Error)
      return true;
    std::string text;
    llvm::raw_string_ostream stream(text);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    info.print(printer);
    emitError(loc) << text;
    HasErrors = true;
    return true;
  }

  Location loc;
};

} // namespace

FailureOr<GeneratedCode> generateAssembly(ModuleOp module, StringRef triple,
                                          StringRef processor,
                                          StringRef features, CodeLevel level) {
  Location loc = module.getLoc();
  std::string error;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(llvm::Triple(triple), error);
  if (!target)
    return emitError(loc) << error;
  std::unique_ptr<llvm::TargetMachine> machine(target->createTargetMachine(
      llvm::Triple(triple), processor, features, {}, llvm::Reloc::PIC_, {},
      llvm::CodeGenOptLevel::Aggressive));

  Builder b(module.getContext());
  module->setAttr("llvm.target_triple", b.getStringAttr(triple));
  module->setAttr(
      "llvm.data_layout",
      b.getStringAttr(machine->createDataLayout().getStringRepresentation()));
  llvm::LLVMContext context;
  context.setDiagnosticHandler(std::make_unique<ErrorForwarder>(loc));
  std::unique_ptr<llvm::Module> translated =
      translateModuleToLLVMIR(module, context, "heddle");
  if (!translated)
    return failure();
  llvm::cantFail(makeOptimizingTransformer(/*optLevel=*/3, /*sizeLevel=*/0,
                                           machine.get())(translated.get()));

  GeneratedCode code;
  if (level == CodeLevel::LLVM) {
    llvm::raw_string_ostream(code.llvmIR) << *translated;
    return code;
  }
  SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  llvm::legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr,
                                   llvm::CodeGenFileType::AssemblyFile))
    return emitError(loc) << "this LLVM cannot emit code for " << processor;
  passes.run(*translated);
  if (context.getDiagHandlerPtr()->HasErrors)
    return failure();
  code.assembly = std::string(text);
  return code;
}

} // namespace heddle
