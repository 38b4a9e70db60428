#include "tools/driver/Kernel.h"

#include "interpreter/ForeignOps.h"
#include "support/Message.h"
#include "tools/cli/Commands.h"
#include "tools/driver/KernelChecker.h"

using namespace heddle::runtime;

namespace heddle::driver {

const Target &chooseTarget(const Target *requested) {
  return chooseTarget(requested, [] {
    std::shared_ptr<Device> device = findDevice();
    return device ? std::optional(device->getTarget()) : std::nullopt;
  });
}

const Target &
chooseTarget(const Target *requested,
             llvm::function_ref<std::optional<std::string>()> findTarget) {
  if (requested)
    return *requested;
  if (std::optional<std::string> present = findTarget())
    return getTarget(*present);
  throw UsageError("there is no GPU to take the target from; name one with "
                   "--target: " +
                   listTargets());
}

Manifest describe(Compilation &compilation, const Target &target) {
  mlir::FailureOr<Manifest> manifest =
      describeFunction(compilation.getUnscheduledFunction(), target);
  compilation.require(mlir::succeeded(manifest));
  return std::move(*manifest);
}

Bundle lowerUnchecked(Compilation &compilation, const Target &target,
                      Manifest manifest) {
  Bundle bundle;
  bundle.manifest = std::move(manifest);
  compilation.losses = findLosses(compilation.getPayload(), target);
  compilation.require(lowerToThreads(compilation.getPayload(), target, bundle));
  return bundle;
}

Bundle lower(Compilation &compilation, const Target &target,
             Manifest manifest) {
  bool isDoubted =
      compilation.unjudgedStep || needsGpu(compilation.getPayload());
  Bundle bundle = lowerUnchecked(compilation, target, std::move(manifest));
  if (isDoubted)
    vouchForKernels(compilation, bundle);
  return bundle;
}

Bundle scheduleAndLower(Compilation &compilation) {
  const Target &target = *compilation.request.target;
  Manifest manifest = describe(compilation, target);
  compilation.applySchedule();
  return lower(compilation, target, std::move(manifest));
}

GeneratedCode generate(Compilation &compilation, CodeLevel level) {
  mlir::FailureOr<GeneratedCode> code = generateCode(
      compilation.getPayload(), *compilation.request.target, level);
  compilation.require(mlir::succeeded(code));
  return std::move(*code);
}

Option getMultiprocessorsOption() {
  return {.name = "--multiprocessors",
          .value = "N",
          .help = concat("How many the simulator has (default: ",
                         simulator::Options().multiprocessors, ")")};
}

std::optional<int64_t> getMultiprocessors(const Arguments &arguments) {
  constexpr uint64_t kMost = 65536;
  std::optional<uint64_t> count = arguments.getNumber("--multiprocessors");
  if (count && (*count == 0 || *count > kMost))
    throw UsageError(
        concat("--multiprocessors takes 1 to ", kMost, ", not ", *count));
  return count;
}

std::unique_ptr<simulator::Simulator>
simulate(Compilation &compilation, Bundle bundle, const Arguments &arguments) {
  simulator::Options options;
  options.multiprocessors =
      getMultiprocessors(arguments).value_or(options.multiprocessors);
  std::unique_ptr<simulator::Simulator> executor =
      simulator::load(compilation.getPayload(), std::move(bundle), options);
  compilation.require(executor != nullptr);
  return executor;
}

std::unique_ptr<reference::Reference>
createReference(Compilation &compilation) {
  compilation.require(
      interpreter::refuseForeignOps(compilation.getUnscheduledFunction()));
  auto reference = reference::Reference::create(
      compilation.getUnscheduledFunction(),
      {.allowsTf32 = compilation.losses.usesTf32,
       .fp8Step = compilation.losses.fp8Step,
       .onlineStep = compilation.losses.onlineStep,
       .factorsScales = compilation.losses.factorsScales});
  compilation.require(reference != nullptr);
  return reference;
}

void addChecks(Compilation &compilation, Manifest &manifest,
               const Arguments &arguments) {
  Bindings sizes = getSizes(manifest, arguments);
  auto reference = createReference(compilation);
  std::vector<Adjustment> adjustments =
      reference->findAdjustments(manifest, sizes);
  // Small integers show any wrong term, and normal values any lost precision.
  for (Distribution distribution :
       {Distribution::SmallIntegers, Distribution::Normal})
    manifest.checks.push_back(reference->makeCheck(
        manifest, {.distribution = distribution, .adjustments = adjustments},
        sizes, reference::Options().sampleCount));

  auto isTelling = [](const Check &check) {
    reference::Expectation::Output all;
    for (const Check::Sample &sample : check.samples)
      all.elements.push_back({sample.index, sample.value, sample.tolerance});
    double loose = all.getLooseTolerance();
    return llvm::any_of(check.samples, [&](const Check::Sample &sample) {
      return !std::isnan(sample.value) && sample.tolerance <= loose;
    });
  };
  if (llvm::none_of(manifest.checks, isTelling))
    mlir::emitWarning(compilation.getUnscheduledFunction().getLoc())
        << "the bundle's checks say little: no sample is a number with a "
           "narrow bound; 'heddle check' follows a deep function kernel by "
           "kernel";
}

} // namespace heddle::driver
