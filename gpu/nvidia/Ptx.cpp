// Per-thread IR to PTX, and PTX to a cubin where a CUDA toolkit is found.

#include "gpu/nvidia/Models.h"
#include "gpu/threads/CodeGenerator.h"
#include "gpu/threads/TemporaryFile.h"

#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;

namespace heddle::nvidia {

static void initializeNvptx() {
  [[maybe_unused]] static bool once = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    return true;
  }();
  // 32-bit pointers into shared memory. Only this option asks for them, and lld
  // resets every option when it links for another target.
  llvm::cl::Option *option =
      llvm::cl::getRegisteredOptions()["nvptx-short-ptr"];
  if (option->getNumOccurrences() == 0)
    option->addOccurrence(0, option->ArgStr, "true");
}

/// An old PTX version, so that old drivers load it.
static StringRef getPtxVersion(ModuleOp threads, const Target &target) {
  if (target.tensorColumns)
    return "+ptx88";
  if (target.generation >= 120)
    return "+ptx87";
  bool hasFp8MmaSync =
      llvm::any_of(tile::collect<LLVM::CallIntrinsicOp>(threads), [](auto op) {
        return op.getIntrin().starts_with("llvm.nvvm.mma.");
      });
  if (hasFp8MmaSync)
    return "+ptx84";
  // The first in which sm_89 converts fp8.
  return target.generation == 89 ? "+ptx81" : "+ptx80";
}

/// In CUDA_HOME if that is set. Otherwise in the usual place, or on PATH.
static llvm::ErrorOr<std::string> findPtxas() {
  std::string home = llvm::sys::Process::GetEnv("CUDA_HOME").value_or("");
  std::string folder = (home.empty() ? "/usr/local/cuda" : home) + "/bin";
  llvm::ErrorOr<std::string> path =
      llvm::sys::findProgramByName("ptxas", {folder});
  return path || !home.empty() ? path : llvm::sys::findProgramByName("ptxas");
}

/// ptxas counts no spill for a variable that never got a register, though it
/// costs as much.
static std::string describeLocalMemory(StringRef log) {
  llvm::Regex frame(
      "Function properties for ([^\n]+)\n *([1-9][0-9]*) bytes stack frame");
  std::string text;
  for (SmallVector<StringRef> parts; frame.match(log, &parts);
       log = log.substr(parts[0].end() - log.begin()))
    text += llvm::formatv("{0} spills: each thread keeps {1} bytes in local "
                          "memory\n",
                          parts[1], parts[2]);
  return text;
}

static llvm::Error assemble(StringRef ptxas, const Target &target,
                            GeneratedCode &code) {
  TemporaryFile ptx, cubin, log;
  if (llvm::Error error = llvm::joinErrors(
          ptx.create("ptx", code.assembly),
          llvm::joinErrors(cubin.create("cubin"), log.create("log"))))
    return error;
  int status = llvm::sys::ExecuteAndWait(
      ptxas, {"ptxas", "-v", "-arch", target.name, ptx.path, "-o", cubin.path},
      std::nullopt, {std::nullopt, log.path.str(), log.path.str()});
  code.report = log.read();
  if (status != 0)
    return refuse("{0} failed:\n{1}", ptxas, code.report);
  code.report += describeLocalMemory(code.report);
  code.files["cubin"] = cubin.read();
  return llvm::Error::success();
}

FailureOr<GeneratedCode> generatePtx(ModuleOp threads, const Target &target,
                                     CodeLevel level) {
  initializeNvptx();
  RewritePatternSet patterns(threads.getContext());
  populateNVVMToLLVMConversionPatterns(patterns);
  walkAndApplyPatterns(threads, std::move(patterns));

  FailureOr<GeneratedCode> generated =
      generateAssembly(threads, "nvptx64-nvidia-cuda", target.name,
                       getPtxVersion(threads, target), level);
  if (failed(generated) || level == CodeLevel::LLVM)
    return generated;

  GeneratedCode code = std::move(*generated);
  code.files["ptx"] = code.assembly;
  llvm::ErrorOr<std::string> ptxas = findPtxas();
  if (level == CodeLevel::Binary && ptxas &&
      failed(report(threads.getLoc(), assemble(*ptxas, target, code))))
    return failure();
  return code;
}

} // namespace heddle::nvidia
