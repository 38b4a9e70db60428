#include "gpu/threads/CodeGenerator.h"

#include "mlir/ExecutionEngine/OptUtils.h"
#include "mlir/IR/Builders.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"

using namespace mlir;

namespace heddle {

std::unique_ptr<CodeGenerator> CodeGenerator::create(ModuleOp module,
                                                     StringRef triple,
                                                     StringRef processor,
                                                     StringRef features) {
  std::unique_ptr<CodeGenerator> generator(new CodeGenerator(module.getLoc()));
  std::string error;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(llvm::Triple(triple), error);
  if (!target) {
    emitError(module.getLoc()) << error;
    return nullptr;
  }
  generator->machine.reset(target->createTargetMachine(
      llvm::Triple(triple), processor, features, {}, llvm::Reloc::PIC_, {},
      llvm::CodeGenOptLevel::Aggressive));

  // LLVM's own handler would end the process.
  generator->context.setDiagnosticHandlerCallBack(
      [](const llvm::DiagnosticInfo *info, void *self) {
        if (info->getSeverity() != llvm::DS_Error)
          return;
        std::string text;
        llvm::raw_string_ostream stream(text);
        llvm::DiagnosticPrinterRawOStream printer(stream);
        info->print(printer);
        emitError(static_cast<CodeGenerator *>(self)->loc) << text;
        static_cast<CodeGenerator *>(self)->hasFailed = true;
      },
      generator.get());

  Builder b(module.getContext());
  module->setAttr("llvm.target_triple", b.getStringAttr(triple));
  module->setAttr(
      "llvm.data_layout",
      b.getStringAttr(
          generator->machine->createDataLayout().getStringRepresentation()));
  generator->module =
      translateModuleToLLVMIR(module, generator->context, "heddle");
  if (!generator->module)
    return nullptr;
  generator->optimize();
  return generator;
}

void CodeGenerator::optimize() {
  llvm::cantFail(makeOptimizingTransformer(/*optLevel=*/3, /*sizeLevel=*/0,
                                           machine.get())(module.get()));
}

std::string CodeGenerator::printIR() const {
  std::string text;
  llvm::raw_string_ostream(text) << *module;
  return text;
}

FailureOr<std::string> CodeGenerator::emit(llvm::CodeGenFileType type) {
  SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr, type))
    return emitError(loc) << "this LLVM cannot emit code for "
                          << machine->getTargetCPU();
  passes.run(*module);
  if (hasFailed)
    return failure();
  return std::string(bytes);
}

} // namespace heddle
