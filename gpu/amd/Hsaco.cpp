// Per-thread IR to assembly, and that to a linked code object. All of it is
// LLVM's work, so none of ROCm is needed.

#include "gpu/amd/Models.h"
#include "gpu/threads/CodeGenerator.h"
#include "gpu/threads/TemporaryFile.h"

#include "lld/Common/Driver.h"
#include "mlir/Target/LLVM/ROCDL/Utils.h"
#include "llvm/BinaryFormat/MsgPackDocument.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

LLD_HAS_DRIVER(elf)

using namespace mlir;

namespace heddle::amd {

static constexpr StringLiteral kTriple = "amdgcn-amd-amdhsa";

/// Version 5, which older runtimes load than LLVM's default.
static constexpr int kCodeObjectVersion = 500;

static void initializeAmdgpu() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUAsmParser();
  });
}

static void setCodeObjectVersion(ModuleOp threads) {
  OpBuilder b = OpBuilder::atBlockEnd(threads.getBody());
  Attribute flag = b.getAttr<LLVM::ModuleFlagAttr>(
      LLVM::ModFlagBehavior::Error,
      b.getStringAttr("amdhsa_code_object_version"),
      b.getI32IntegerAttr(kCodeObjectVersion));
  LLVM::ModuleFlagsOp::create(b, threads.getLoc(), b.getArrayAttr(flag));
}

/// A line for each kernel, from the metadata that the runtime will read (LLVM's
/// AMDGPU guide, "Code Object Metadata"). LDS is given at launch.
static std::string describeKernels(ModuleOp threads, StringRef assembly) {
  llvm::msgpack::Document metadata;
  if (!metadata.fromYAML(assembly.split("\t.amdgpu_metadata\n")
                             .second.split("\t.end_amdgpu_metadata")
                             .first))
    return "";
  std::string text;
  for (llvm::msgpack::DocNode &node :
       metadata.getRoot().getMap(/*Convert=*/true)["amdhsa.kernels"].getArray(
           /*Convert=*/true)) {
    auto get = [&](StringRef key) { return node.getMap()[key].toString(); };
    auto function = threads.lookupSymbol<LLVM::LLVMFuncOp>(
        StringRef(get(".symbol")).rsplit(".kd").first);
    auto launch =
        function->getAttrOfType<tile::LaunchAttr>(tile::LaunchAttr::kName);
    text += llvm::formatv(
        "{0}: {1} vector registers, {2} scalar registers, {3} bytes of LDS, "
        "{4} vector spills, {5} scalar spills, {6} bytes of scratch\n",
        function.getName(), get(".vgpr_count"), get(".sgpr_count"),
        launch.getSharedBytes(), get(".vgpr_spill_count"),
        get(".sgpr_spill_count"), get(".private_segment_fixed_size"));
  }
  return text;
}

static llvm::Expected<std::string> link(StringRef object) {
  TemporaryFile input, output;
  if (llvm::Error error =
          llvm::joinErrors(input.create("o", object), output.create("hsaco")))
    return error;
  std::string log;
  llvm::raw_string_ostream stream(log);
  // lld keeps its state in globals.
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  lld::Result result =
      lld::lldMain({"ld.lld", "-shared", "--no-undefined", "--threads=1",
                    input.path.c_str(), "-o", output.path.c_str()},
                   stream, stream, {{lld::Gnu, &lld::elf::link}});
  if (result.retCode != 0)
    return refuse("linking the code object failed:\n{0}", log);
  return output.read();
}

FailureOr<GeneratedCode> generateHsaco(ModuleOp threads, const Target &target,
                                       CodeLevel level) {
  initializeAmdgpu();
  setCodeObjectVersion(threads);
  std::string features = llvm::formatv("+wavefrontsize{0}", target.warpSize);
  FailureOr<GeneratedCode> generated =
      generateAssembly(threads, kTriple, target.name, features, level);
  if (failed(generated) || level != CodeLevel::Binary)
    return generated;

  GeneratedCode code = std::move(*generated);
  code.report = describeKernels(threads, code.assembly);
  Location loc = threads.getLoc();
  auto object = ROCDL::assembleIsa(code.assembly, kTriple, target.name,
                                   features, [&] { return emitError(loc); });
  if (failed(object) ||
      failed(report(loc, link(StringRef(object->data(), object->size()))
                             .moveInto(code.files["hsaco"]))))
    return failure();
  return code;
}

} // namespace heddle::amd
