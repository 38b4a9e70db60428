#include "tools/explain/Kernels.h"

#include "gpu/Compiler.h"
#include "runtime/bundle/Image.h"
#include "tools/explain/Pictures.h"
#include "tools/explain/Stores.h"
#include "tools/explain/Text.h"
#include "tools/explain/Variants.h"
#include "verify/simulator/Simulator.h"

#include "mlir/IR/Diagnostics.h"

using namespace mlir;
using heddle::runtime::Bindings;
namespace json = llvm::json;

namespace heddle::explain {
namespace {

class KernelDescriber {
public:
  KernelDescriber(const Compiled &compiled, const TypicalGpu &gpu);

  json::Value describe(const runtime::Kernel &kernel, const Bindings &bindings);

private:
  OwningOpRef<ModuleOp> lowerCopy(StringRef stage) const;
  simulator::Glimpse watch(const runtime::Kernel &kernel,
                           const Bindings &bindings, int64_t clusters,
                           const simulator::Watcher &watcher);
  json::Object countConflicts(const runtime::Kernel &kernel,
                              const Bindings &bindings, Workload &load);
  /// Each adds the pictures of one kind of kernel.
  void readTileIR(json::Object &entry, const runtime::Kernel &kernel,
                  const Bindings &bindings, Workload &load);
  void watchStores(json::Object &entry, const runtime::Kernel &kernel,
                   const Bindings &bindings);

  const Compiled &compiled;
  const runtime::Manifest &manifest;
  const TypicalGpu &gpu;
  /// The lowering has said all once. What is left is why the simulator may
  /// have no model of a kernel, which need not end the explanation.
  std::string lastDiagnostic;
  ScopedDiagnosticHandler silencer;
  OwningOpRef<ModuleOp> walked, laidOut;
  std::optional<std::unique_ptr<simulator::Simulator>> simulator;
};

} // namespace

KernelDescriber::KernelDescriber(const Compiled &compiled,
                                 const TypicalGpu &gpu)
    : compiled(compiled), manifest(compiled.bundle.manifest), gpu(gpu),
      silencer(compiled.threads->getContext(),
               [this](Diagnostic &diagnostic) {
                 lastDiagnostic = diagnostic.str();
               }),
      walked(lowerCopy(kWalkedStage)), laidOut(lowerCopy(kLaidOutStage)) {}

OwningOpRef<ModuleOp> KernelDescriber::lowerCopy(StringRef stage) const {
  OwningOpRef<ModuleOp> copy = cast<ModuleOp>(compiled.scheduled->clone());
  markSplitProducts(*copy);
  if (failed(lowerToStage(*copy, compiled.target, stage)))
    throw std::logic_error("a second lowering failed: " + lastDiagnostic);
  return copy;
}

simulator::Glimpse KernelDescriber::watch(const runtime::Kernel &kernel,
                                          const Bindings &bindings,
                                          int64_t clusters,
                                          const simulator::Watcher &watcher) {
  if (!simulator)
    simulator = simulator::load(compiled.threads, compiled.bundle);
  if (!*simulator)
    return {.interruption = lastDiagnostic};
  return (*simulator)->watch(kernel, bindings, clusters, watcher);
}

json::Object KernelDescriber::countConflicts(const runtime::Kernel &kernel,
                                             const Bindings &bindings,
                                             Workload &load) {
  simulator::BankCounter counter(llvm::product_of(kernel.block));
  simulator::Glimpse glimpse;
  if (kernel.sharedBytes != 0)
    glimpse = watch(kernel, bindings, /*clusters=*/1,
                    std::bind_front(&simulator::BankCounter::add, &counter));
  json::Object shared = describeSharedMemory(
      laidOut->lookupSymbol<tile::KernelOp>(kernel.name), manifest,
      counter.count(simulator::BankRule(manifest.target),
                    compiled.target.warpSize));
  shared["interruption"] = toText(glimpse.interruption);
  load.simulatedBlocks = glimpse.blocks;
  for (const json::Value &access : *shared.getArray("accesses")) {
    load.sharedCycles += *access.getAsObject()->getInteger("cycles");
    load.sharedPhases += *access.getAsObject()->getInteger("phases");
  }
  return shared;
}

void KernelDescriber::readTileIR(json::Object &entry,
                                 const runtime::Kernel &kernel,
                                 const Bindings &bindings, Workload &load) {
  BlockWalk walk(
      walked->lookupSymbol<tile::KernelOp>(kernel.name), compiled.target,
      runtime::evaluate(
          addDerivedSymbols(getLaunchSymbols(compiled.scheduled, manifest),
                            *walked),
          bindings),
      load.blocks);
  load.work = countWork(walk);
  entry["flow"] = describeFlow(walk.kernel, manifest);
  entry["tiles"] = describeTiles(walk, manifest, bindings);
  entry["pipeline"] = describePipeline(walk, manifest);
  entry["layouts"] = describeLayouts(
      laidOut->lookupSymbol<tile::KernelOp>(kernel.name), manifest);
}

void KernelDescriber::watchStores(json::Object &entry,
                                  const runtime::Kernel &kernel,
                                  const Bindings &bindings) {
  constexpr int64_t kMostBlocks = 1024;
  StoreMap stores(manifest, bindings);
  if (!watch(kernel, bindings, kMostBlocks,
             std::bind_front(&StoreMap::add, &stores))
           .interruption.empty())
    stores.dropLastBlock();
  entry["tiles"] = stores.describeTiles();
  entry["pipeline"] = nullptr;
  entry["layouts"] = stores.describeLayouts();
}

static json::Value toJson(const Estimate &estimate) {
  json::Array bounds;
  for (const Estimate::Bound &bound : estimate.bounds)
    bounds.push_back(json::Object{{"name", bound.name},
                                  {"microseconds", bound.microseconds},
                                  {"basis", bound.basis}});
  return json::Object{{"residentBlocks", estimate.residentBlocks},
                      {"limit", estimate.limit},
                      {"occupancy", estimate.occupancy},
                      {"waveTiles", estimate.waveTiles},
                      {"waves", estimate.waves},
                      {"bounds", std::move(bounds)},
                      {"microseconds", estimate.microseconds},
                      {"bottleneck", estimate.bottleneck},
                      {"remedy", estimate.remedy},
                      {"findings", estimate.findings}};
}

json::Value KernelDescriber::describe(const runtime::Kernel &kernel,
                                      const Bindings &bindings) {
  int64_t threads = llvm::product_of(kernel.block);
  Workload load = {
      .blocks = llvm::product_of(runtime::evaluate(kernel.grid, bindings)),
      .warps = llvm::divideCeilSigned(threads, compiled.target.warpSize),
      .sharedBytes = kernel.sharedBytes,
      .registers = findRegisters(compiled.assemblerReport, kernel.name)};

  json::Object entry{{"name", toText(kernel.name)},
                     {"blocks", load.blocks},
                     {"threads", threads},
                     {"clusterBlocks", llvm::product_of(kernel.cluster)},
                     {"sharedBytes", kernel.sharedBytes},
                     {"shared", countConflicts(kernel, bindings, load)}};
  if (load.registers)
    entry["registers"] =
        json::Object{{"count", load.registers->count},
                     {"spilledBytes", load.registers->spilledBytes}};
  if (walked->lookupSymbol<tile::KernelOp>(kernel.name))
    readTileIR(entry, kernel, bindings, load);
  else
    watchStores(entry, kernel, bindings);
  for (int buffer : kernel.getBuffers()) {
    double bytes =
        runtime::ImageLayout(manifest.buffers[buffer], bindings).bytes;
    // A gather or a slice touches only a part of its buffer.
    if (load.work && load.work->movedBytes.contains(buffer))
      bytes = std::min(bytes, load.work->movedBytes[buffer] * load.blocks);
    load.bufferBytes += bytes;
  }
  entry["isOwnLaunch"] = !load.work;
  entry["tileCount"] = load.work ? load.work->tiles : load.blocks;
  entry["isPersistent"] = load.work && load.work->isPersistent;
  entry["estimate"] = toJson(estimate(load, gpu));
  return std::move(entry);
}

void addKernels(json::Object &report, const Compiled &compiled,
                const Bindings &sizes, std::optional<int64_t> multiprocessors) {
  const Target &target = compiled.target;
  const runtime::Manifest &manifest = compiled.bundle.manifest;
  TypicalGpu gpu = findTarget(target.name)->gpu;
  gpu.multiprocessors = multiprocessors.value_or(gpu.multiprocessors);
  report["gpu"] = json::Object{{"name", toText(gpu.name)},
                               {"multiprocessors", gpu.multiprocessors},
                               {"isNvidia", target.vendor == Vendor::NVIDIA},
                               {"warpSize", target.warpSize},
                               {"maxSharedBytes", target.maxSharedBytes}};

  KernelDescriber describer(compiled, gpu);
  json::Array variants;
  for (auto [variant, found] :
       llvm::zip(manifest.variants,
                 findSizesOfVariants(manifest, sizes, gpu.multiprocessors))) {
    json::Array guards, shown, kernels;
    for (const runtime::Expr &guard : listConditions(manifest, variant))
      guards.push_back(toText(guard.str()));
    for (const auto &[name, size] : found.value_or(sizes))
      shown.push_back(json::Array{toText(name), size});
    Bindings bindings =
        bindLaunch(manifest, found.value_or(sizes), gpu.multiprocessors);
    for (const runtime::Kernel &kernel : variant.kernels)
      kernels.push_back(describer.describe(kernel, bindings));
    variants.push_back(json::Object{{"guards", std::move(guards)},
                                    {"sizes", std::move(shown)},
                                    {"isWanted", found == sizes},
                                    {"isReached", found.has_value()},
                                    {"kernels", std::move(kernels)}});
  }
  report["variants"] = std::move(variants);
}

} // namespace heddle::explain
