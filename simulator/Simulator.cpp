#include "simulator/Simulator.h"

#include "simulator/Instrument.h"
#include "simulator/Jit.h"
#include "simulator/Launch.h"
#include "simulator/amd/Decoder.h"
#include "simulator/nvidia/Decoder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace heddle::simulator {
namespace {

class Simulator : public runtime::Executor {
public:
  Simulator(runtime::Bundle bundle, const Options &options, int warpSize,
            Instrumentation instrumentation, std::unique_ptr<Jit> jit)
      : bundle(std::move(bundle)), options(options), warpSize(warpSize),
        instrumentation(std::move(instrumentation)), jit(std::move(jit)) {}

  const runtime::Bundle &getBundle() const override { return bundle; }

  int64_t getMultiprocessorCount() const override {
    return options.multiprocessors;
  }

  void launch(const runtime::Variant &variant,
              const runtime::Bindings &bindings,
              std::span<const std::span<std::byte>> buffers) override {
    for (const runtime::Kernel &kernel : variant.kernels) {
      HostKernel code = {jit->getKernel(kernel.name), jit->getStackBytes(),
                         instrumentation.staticSharedBytes, warpSize};
      Launch{bundle.manifest, kernel,  code,
             bindings,        buffers, options.multiprocessors}
          .run();
    }
  }

private:
  runtime::Bundle bundle;
  Options options;
  int warpSize;
  Instrumentation instrumentation;
  std::unique_ptr<Jit> jit;
};

/// Checks that the function takes what the manifest passes.
LogicalResult prepareKernel(ModuleOp module, const runtime::Kernel &kernel) {
  auto function = module.lookupSymbol<LLVM::LLVMFuncOp>(kernel.name);
  if (!function || function.isExternal())
    return emitError(module.getLoc())
           << "the manifest has a kernel '" << kernel.name
           << "', but the module defines no such 'llvm.func'";
  if (function.getNumArguments() != kernel.parameters.size())
    return emitError(function.getLoc())
           << "the manifest passes " << kernel.parameters.size()
           << " parameters to '" << kernel.name << "', but it takes "
           << function.getNumArguments();
  for (auto [index, type, parameter] :
       llvm::enumerate(function.getArgumentTypes(), kernel.parameters)) {
    bool isScalar = std::holds_alternative<runtime::ScalarParameter>(parameter);
    if (isScalar ? !type.isInteger(64) : !isa<LLVM::LLVMPointerType>(type))
      return emitError(function.getLoc())
             << "parameter " << index << " of '" << kernel.name << "' must be "
             << (isScalar ? "an i64" : "a pointer") << ", but is " << type;
  }
  // A tensor map is known by its address, so it must not be copied.
  function.removeArgAttrsAttr();
  function.setLinkage(LLVM::Linkage::External);
  return success();
}

} // namespace

std::unique_ptr<runtime::Executor>
load(ModuleOp threads, runtime::Bundle bundle, const Options &options) {
  const std::string &target = bundle.manifest.target;
  std::optional<Architecture> architecture = nvidia::getArchitecture(target);
  if (!architecture)
    architecture = amd::getArchitecture(target);
  if (!architecture) {
    emitError(threads.getLoc())
        << "the simulator has no model of the target '" << target << "'";
    return nullptr;
  }

  OwningOpRef<ModuleOp> module = threads.clone();
  std::vector<std::string> names;
  for (const runtime::Variant &variant : bundle.manifest.variants)
    for (const runtime::Kernel &kernel : variant.kernels) {
      if (failed(prepareKernel(*module, kernel)))
        return nullptr;
      names.push_back(kernel.name);
    }

  FailureOr<Instrumentation> instrumentation =
      instrument(*module, *architecture);
  if (failed(instrumentation))
    return nullptr;
  std::unique_ptr<Jit> jit = Jit::compile(*module, names);
  if (!jit)
    return nullptr;
  return std::make_unique<Simulator>(
      std::move(bundle), options, architecture->warpSize,
      std::move(*instrumentation), std::move(jit));
}

} // namespace heddle::simulator
