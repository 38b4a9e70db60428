#include "verify/simulator/Simulator.h"

#include "runtime/bundle/Image.h"
#include "support/Message.h"
#include "verify/simulator/Handover.h"
#include "verify/simulator/HostCode.h"
#include "verify/simulator/Instrument.h"
#include "verify/simulator/Jit.h"
#include "verify/simulator/Launch.h"
#include "verify/simulator/amd/Decoder.h"
#include "verify/simulator/nvidia/Decoder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace heddle::simulator {
namespace {

using Role = runtime::Buffer::Role;

/// Throws if a kernel names a buffer whose memory another buffer has been given
/// since it was first named. It goes by the addresses, not by the layout.
void checkSharing(const runtime::Manifest &manifest,
                  const runtime::Variant &variant,
                  std::span<const std::span<std::byte>> images) {
  std::set<int> seen;
  // For each buffer that has lost its memory, one that took it.
  std::map<int, int> takers;
  for (const runtime::Kernel &kernel : variant.kernels) {
    std::set<int> named = kernel.getBuffers();
    seen.insert(named.begin(), named.end());
    for (int buffer : named)
      for (int other : seen) {
        std::span a = images[buffer], b = images[other];
        if (other != buffer &&
            std::max(a.data(), b.data()) <
                std::min(a.data() + a.size(), b.data() + b.size()))
          takers.emplace(other, buffer);
      }
    for (int buffer : named)
      if (takers.contains(buffer))
        runtime::fail("the workspace gives '",
                      manifest.buffers[takers[buffer]].name,
                      "' the memory of '", manifest.buffers[buffer].name,
                      "', which '", kernel.name, "' still needs");
  }
}

/// The row-major indices of the elements at these sorted places of an image. A
/// place in a packed one is a byte.
std::vector<int64_t> findElements(const runtime::ImageLayout &layout,
                                  const std::vector<int64_t> &positions) {
  std::vector<int64_t> indices;
  if (layout.packing > 1) {
    int64_t count = runtime::countElements(layout.shape);
    for (int64_t byte : positions)
      llvm::append_range(
          indices, llvm::seq(byte * layout.packing,
                             std::min((byte + 1) * layout.packing, count)));
    return indices;
  }
  if (layout.isDense())
    return positions;
  for (int64_t index : llvm::seq(runtime::countElements(layout.shape)))
    if (std::ranges::binary_search(positions, layout.getPosition(index)))
      indices.push_back(index);
  return indices;
}

/// A persistent kernel's grid is one cluster short of its tiles with this many.
std::optional<int64_t> countToSpareOneCluster(const runtime::Kernel &kernel,
                                              runtime::Bindings bindings) {
  auto countBlocks = [&](int64_t multiprocessors) {
    bindings[std::string(runtime::kMultiprocessors)] = multiprocessors;
    return kernel.grid[0].evaluate(bindings);
  };
  int64_t most = countBlocks(std::numeric_limits<int32_t>::max());
  // A grid that grows without bound, or is a remainder, does not count tiles.
  if (most == countBlocks(1) || countBlocks(1) == 0 ||
      most != countBlocks(std::numeric_limits<int32_t>::max() / 2))
    return std::nullopt;
  return most - kernel.cluster[0];
}

class JitSimulator : public Simulator {
public:
  JitSimulator(runtime::Bundle bundle, const Options &options, int warpSize,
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
    forEachLaunch(variant, bindings, buffers,
                  [](const Launch &launch) { launch.run(); });
  }

  std::vector<runtime::Array> run(std::span<const runtime::Array> inputs,
                                  Relay relay) override;
  Sample sample(std::span<const runtime::Array> inputs, Relay relay) override;
  Glimpse watch(const runtime::Kernel &kernel, runtime::Bindings bindings,
                int64_t clusters, const Watcher &watcher) override;

private:
  HostKernel getCode(const runtime::Kernel &kernel) const {
    return {jit->getKernel(kernel.name), jit->getStackBytes(),
            instrumentation.staticSharedBytes, warpSize};
  }
  void forEachLaunch(const runtime::Variant &variant,
                     const runtime::Bindings &bindings,
                     std::span<const std::span<std::byte>> buffers,
                     function_ref<void(const Launch &)> run);

  runtime::Bundle bundle;
  Options options;
  int warpSize;
  Instrumentation instrumentation;
  std::unique_ptr<Jit> jit;
};

void JitSimulator::forEachLaunch(const runtime::Variant &variant,
                                 const runtime::Bindings &bindings,
                                 std::span<const std::span<std::byte>> buffers,
                                 function_ref<void(const Launch &)> run) {
  checkSharing(bundle.manifest, variant, buffers);
  // Each buffer has a history and bounds of its own, even where scratch buffers
  // share memory. So what one left there is no value to the next.
  std::vector<History> histories;
  for (auto [buffer, image] : llvm::zip(bundle.manifest.buffers, buffers))
    histories.emplace_back(buffer.role == Role::Output ||
                                   buffer.role == Role::Scratch
                               ? History::Kind::Undefined
                               : History::Kind::Defined,
                           image.size());
  for (const runtime::Kernel &kernel : variant.kernels) {
    run({bundle.manifest, kernel, getCode(kernel), bindings, buffers, histories,
         options.multiprocessors});
    for (History &history : histories)
      history.endKernel();
  }
}

std::vector<runtime::Array>
JitSimulator::run(std::span<const runtime::Array> inputs, Relay relay) {
  runtime::Invocation call(*this, inputs);
  std::span later(call.variant.kernels);
  forEachLaunch(call.variant, call.bindings, call.images,
                [&](const Launch &launch) {
                  launch.run();
                  later = later.subspan(1);
                  handOver(launch, later, relay);
                });
  return call.getOutputs();
}

Sample JitSimulator::sample(std::span<const runtime::Array> inputs,
                            Relay relay) {
  const runtime::Manifest &manifest = bundle.manifest;
  llvm::SaveAndRestore multiprocessors(options.multiprocessors);
  auto prepare = [&] {
    return std::make_shared<runtime::Invocation>(*this, inputs,
                                                 /*poisons=*/false);
  };
  std::shared_ptr<runtime::Invocation> call = prepare();
  for (const runtime::Kernel &kernel : call->variant.kernels)
    options.multiprocessors = countToSpareOneCluster(kernel, call->bindings)
                                  .value_or(options.multiprocessors);
  if (options.multiprocessors != multiprocessors.get())
    call = prepare();

  Sample sample;
  // Of each output's image, what the last kernel to write it has written.
  std::vector<int> outputs = manifest.getOutputs();
  sample.written.resize(outputs.size());
  std::span later(call->variant.kernels);
  auto run = [&](const Launch &launch) {
    later = later.subspan(1);
    int64_t clusters = getVolume(launch.getClusters());
    std::vector<int64_t> chosen = {0, clusters * 5 / 8, clusters - 1};
    std::vector<int64_t> others;
    llvm::erase_if(chosen,
                   [&](int64_t at) { return at < 0 || at >= clusters; });
    chosen.erase(llvm::unique(chosen), chosen.end());
    launch.run(chosen);
    bool isNeeded = !handOverInPart(launch, later, relay);
    for (int64_t at = 0; isNeeded && at < clusters; ++at)
      if (!llvm::is_contained(chosen, at))
        others.push_back(at);
    llvm::for_each(launch.histories, std::mem_fn(&History::stopWatching));
    launch.run(others);

    int64_t clusterSize = getVolume(launch.kernel.cluster);
    sample.allBlocks += clusters * clusterSize;
    sample.blocks += std::ssize(chosen) * clusterSize;
    for (auto [output, positions] : llvm::zip(outputs, sample.written))
      if (std::vector<int64_t> written = launch.histories[output].listWrites(
              runtime::getByteWidth(manifest.buffers[output].type));
          !written.empty())
        positions = std::move(written);
  };
  forEachLaunch(call->variant, call->bindings, call->images, run);

  std::vector<runtime::ImageLayout> layouts;
  for (auto [output, written] : llvm::zip(outputs, sample.written))
    written = findElements(
        layouts.emplace_back(manifest.buffers[output], call->bindings),
        written);
  sample.read = [=](int position, int64_t index) {
    return layouts[position].get(call->images[outputs[position]], index);
  };
  return sample;
}

Glimpse JitSimulator::watch(const runtime::Kernel &kernel,
                            runtime::Bindings bindings, int64_t clusters,
                            const Watcher &watcher) {
  const runtime::Manifest &manifest = bundle.manifest;
  int64_t &multiprocessors =
      bindings.emplace(runtime::kMultiprocessors, options.multiprocessors)
          .first->second;
  if (std::optional<int64_t> count = countToSpareOneCluster(kernel, bindings))
    multiprocessors = *count + kernel.cluster[0];

  // It is counted in accesses and not in time, so that every run ends alike.
  struct Exhausted : std::exception {};
  auto spend = [&, accessesLeft = 1 << 23](const Touch &touch) mutable {
    if (--accessesLeft < 0)
      throw Exhausted();
    watcher(touch);
  };

  Glimpse glimpse;
  std::vector<std::shared_ptr<std::byte>> memory;
  std::vector<std::span<std::byte>> images(manifest.buffers.size());
  std::vector<History> histories;
  while (histories.size() < images.size())
    histories.emplace_back(History::Kind::Defined, 0);
  HostKernel code = getCode(kernel);
  Launch launch = {manifest,  kernel,          code, bindings, images,
                   histories, multiprocessors, spend};
  try {
    for (int buffer : kernel.getBuffers()) {
      size_t bytes =
          runtime::ImageLayout(manifest.buffers[buffer], bindings).bytes;
      images[buffer] = {memory.emplace_back(runtime::mapZeros(bytes)).get(),
                        bytes};
    }
    glimpse.blocks = getVolume(launch.getGrid());
    launch.run(llvm::to_vector(
        llvm::seq(std::min(clusters, getVolume(launch.getClusters())))));
  } catch (const Exhausted &) {
    glimpse.interruption = "the kernel runs too long to follow to its end";
  } catch (const runtime::Error &error) {
    glimpse.interruption = error.what();
  }
  return glimpse;
}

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

std::unique_ptr<Simulator> load(ModuleOp threads, runtime::Bundle bundle,
                                const Options &options) {
  HostCode code;
  return load(threads, std::move(bundle), options, code);
}

std::unique_ptr<Simulator> load(ModuleOp threads, runtime::Bundle bundle,
                                const Options &options, HostCode &code) {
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
  std::unique_ptr<Jit> jit =
      Jit::create(*module, *instrumentation, names, code);
  if (!jit)
    return nullptr;
  return std::make_unique<JitSimulator>(
      std::move(bundle), options, architecture->warpSize,
      std::move(*instrumentation), std::move(jit));
}

} // namespace heddle::simulator
