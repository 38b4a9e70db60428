// LLVM's optimizer and code generator, as every back end uses them.

#ifndef HEDDLE_GPU_THREADS_CODEGENERATOR_H
#define HEDDLE_GPU_THREADS_CODEGENERATOR_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace heddle {

class CodeGenerator {
public:
  /// Translates and optimizes a module whose ops all have translations. LLVM's
  /// target must have been initialized. Null after a diagnostic.
  static std::unique_ptr<CodeGenerator> create(mlir::ModuleOp module,
                                               llvm::StringRef triple,
                                               llvm::StringRef processor,
                                               llvm::StringRef features);

  std::string printIR() const;
  /// Changes the IR, so it may be called once.
  mlir::FailureOr<std::string> emit(llvm::CodeGenFileType type);

  const llvm::TargetMachine &getMachine() const { return *machine; }

private:
  explicit CodeGenerator(mlir::Location loc) : loc(loc) {}
  void optimize();

  mlir::Location loc;
  bool hasFailed = false;
  llvm::LLVMContext context;
  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::Module> module;
};

} // namespace heddle

#endif // HEDDLE_GPU_THREADS_CODEGENERATOR_H
