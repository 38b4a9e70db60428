// heddle run and heddle bench: the commands that take a file or a bundle.

#include "support/Message.h"
#include "tools/cli/Commands.h"
#include "tools/driver/Commands.h"
#include "tools/driver/Kernel.h"
#include "tools/driver/Registration.h"
#include "tools/driver/SavedSimulation.h"

#include <iostream>

using namespace heddle::runtime;

namespace heddle::driver {

static bool isBundle(const std::string &path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

static std::optional<std::string> getName(const Target *target) {
  return target ? std::optional(target->name.str()) : std::nullopt;
}

static Option getDeviceOption(std::vector<std::string> devices) {
  return {.name = "--device",
          .value = "D",
          .help = "Where to run",
          .choices = std::move(devices)};
}

/// Refuses the options of a request, which would do nothing to what is
/// compiled.
static void refuseRequestOptions(const Arguments &arguments,
                                 const char *kind = "a compiled bundle") {
  for (const Option &option : Request::getOptions())
    if (option.name != "--target" && arguments.has(option.name))
      throw UsageError(concat(option.name, " needs a source file, but '",
                              arguments.operands[0], "' is ", kind));
}

static void checkTarget(const Request &request, const Bundle &bundle) {
  if (request.target && request.target->name != bundle.manifest.target)
    fail("'", request.file, "' was compiled for ", bundle.manifest.target,
         ", not for ", request.target->name.str(), "; compile it again");
}

static Bundle readBundleFor(const Request &request) {
  Bundle bundle = readBundle(request.file);
  checkTarget(request, bundle);
  return bundle;
}

static int runOnDevice(const std::shared_ptr<Device> &device, Bundle bundle,
                       const Arguments &arguments, const Fitter &fit = {}) {
  std::cerr << "running on " << device->describe() << "\n";
  DeviceExecutor executor(device, std::move(bundle));
  return runFunction(executor, arguments, std::cout, fit);
}

/// `--device`. To give one of the simulator's options is to ask for it.
static std::optional<std::string> getPlatform(const Arguments &arguments) {
  std::optional<std::string> platform = arguments.get("--device");
  for (const char *option : {"--multiprocessors", "--save"}) {
    if (!arguments.has(option))
      continue;
    if (platform && platform != "sim")
      throw UsageError(concat(
          option, " is for the simulator, not for --device ", *platform));
    platform = "sim";
  }
  return platform;
}

/// Generates the host's code if `saved` lacks it, and then obeys `--save`. Null
/// after a diagnostic.
static std::unique_ptr<simulator::Simulator>
loadAndSave(SavedSimulation &saved, const Arguments &arguments) {
  simulator::Options options;
  options.multiprocessors =
      getMultiprocessors(arguments).value_or(options.multiprocessors);
  auto executor =
      simulator::load(*saved.threads, saved.bundle, options, saved.code);
  if (executor && arguments.has("--save"))
    saved.write(*arguments.get("--save"));
  return executor;
}

static int runSaved(const Request &request, const Arguments &arguments) {
  refuseRequestOptions(arguments, "a saved simulation");
  if (auto platform = getPlatform(arguments); platform && platform != "sim")
    throw UsageError(concat("--device ", *platform,
                            " needs a source file or a bundle, but '",
                            request.file, "' is a saved simulation"));
  mlir::MLIRContext context(createRegistry(),
                            mlir::MLIRContext::Threading::DISABLED);
  SavedSimulation saved = SavedSimulation::read(request.file, context);
  checkTarget(request, saved.bundle);
  auto executor = loadAndSave(saved, arguments);
  if (!executor)
    throw Refused();
  std::cerr << "running in the simulator\n";
  return runFunction(*executor, arguments, std::cout);
}

static int runBundle(const Request &request, const Arguments &arguments) {
  refuseRequestOptions(arguments);
  std::optional<std::string> platform = getPlatform(arguments);
  if (platform == "sim")
    throw UsageError(concat("the simulator needs a source file, but '",
                            request.file, "' is a compiled bundle"));
  Bundle bundle = readBundleFor(request);
  std::shared_ptr<Device> device = openDevice(platform, bundle.manifest.target);
  return runOnDevice(device, std::move(bundle), arguments);
}

static int runFile(Request request, const Arguments &arguments) {
  std::optional<std::string> platform = getPlatform(arguments);
  std::shared_ptr<Device> device;
  if (!platform)
    device = findDevice(getName(request.target));
  else if (platform != "sim")
    device = openDevice(platform, getName(request.target));
  request.target = device && !request.target ? &getTarget(device->getTarget())
                                             : &chooseTarget(request.target);

  Compilation compilation(std::move(request));
  Bundle bundle = scheduleAndLower(compilation);
  // An index out of range would stop the kernel.
  auto fit = [&, manifest = bundle.manifest](const GivenInputs &given) {
    mlir::func::FuncOp function = compilation.getUnscheduledFunction();
    mlir::ScopedDiagnosticHandler silence(function.getContext(),
                                          [](mlir::Diagnostic &) {});
    auto reference = reference::Reference::create(function);
    return reference
               ? reference->findAdjustments(manifest, given.sizes, given.arrays)
               : std::vector<Adjustment>();
  };
  if (device) {
    bundle.code = generate(compilation, CodeLevel::Binary).files;
    return runOnDevice(device, std::move(bundle), arguments, fit);
  }
  std::string target = bundle.manifest.target;
  SavedSimulation saved = {
      compilation.getPayload().clone(), std::move(bundle), {}};
  auto executor = loadAndSave(saved, arguments);
  compilation.require(executor != nullptr);
  std::cerr << "running in the simulator"
            << (platform ? "" : ", as no GPU here suits " + target) << "\n";
  return runFunction(*executor, arguments, std::cout, fit);
}

static int run(const Arguments &arguments) {
  Request request(arguments.operands[0], arguments);
  if (SavedSimulation::isAt(request.file))
    return runSaved(request, arguments);
  return isBundle(request.file) ? runBundle(request, arguments)
                                : runFile(std::move(request), arguments);
}

static Bundle compileWithChecks(Request request, const Arguments &arguments) {
  Compilation compilation(std::move(request));
  Bundle bundle = scheduleAndLower(compilation);
  addChecks(compilation, bundle.manifest, arguments);
  bundle.code = generate(compilation, CodeLevel::Binary).files;
  return bundle;
}

static int bench(const Arguments &arguments) {
  if (llvm::all_of(arguments.operands, isBundle))
    refuseRequestOptions(arguments);
  std::vector<Request> requests;
  for (const std::string &path : arguments.operands)
    requests.emplace_back(path, arguments);
  std::shared_ptr<Device> device =
      openDevice(arguments.get("--device"), getName(requests.front().target));

  std::vector<LabeledBundle> bundles;
  for (Request &request : requests) {
    if (isBundle(request.file)) {
      bundles.push_back({request.file, readBundleFor(request)});
      continue;
    }
    if (!request.target)
      request.target = &getTarget(device->getTarget());
    bundles.push_back({request.file, compileWithChecks(request, arguments)});
  }
  return benchBundles(device, bundles, arguments, std::cout, std::cerr);
}

Command getRunCommand() {
  return {
      .name = "run",
      .summary = "Run a file or a bundle, on a GPU or in the simulator",
      .operand = "FILE|BUNDLE",
      .options = Request::getOptions(
          {getRunOptions(),
           {getDeviceOption({"cuda", "hip", "sim"}),
            getMultiprocessorsOption(),
            {.name = "--save",
             .value = "PATH",
             .help =
                 "Keep what the simulator compiles, in a file that 'run' takes",
             .path = Option::Path::Written}}}),
      .example = "matmul.mlir --target sm_90a --input a.npy --input b.npy "
                 "--output c.npy",
      .run = run};
}

Command getBenchCommand() {
  return {.name = "bench",
          .summary = "Verify on a GPU, then time beside the vendor's library",
          .operand = "FILE|BUNDLE...",
          .options = Request::getOptions(
              {getBenchOptions(), {getDeviceOption({"cuda", "hip"})}}),
          .example = "matmul.mlir --json",
          .run = bench};
}

} // namespace heddle::driver
