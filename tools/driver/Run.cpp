// heddle run and heddle bench: the commands that take a file or a bundle.

#include "support/Message.h"
#include "tools/cli/Commands.h"
#include "tools/driver/Commands.h"
#include "tools/driver/Kernel.h"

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

/// Refuses the options of a request, which would do nothing to a bundle.
static void refuseRequestOptions(const Arguments &arguments) {
  for (const Option &option : Request::getOptions())
    if (option.name != "--target" && arguments.has(option.name))
      throw UsageError(concat(option.name, " needs a source file, but '",
                              arguments.operands[0], "' is a compiled bundle"));
}

static Bundle readBundleFor(const Request &request) {
  Bundle bundle = readBundle(request.file);
  if (request.target && request.target->name != bundle.manifest.target)
    fail("'", request.file, "' was compiled for ", bundle.manifest.target,
         ", not for ", request.target->name.str(), "; compile it again");
  return bundle;
}

static int runOnDevice(const std::shared_ptr<Device> &device, Bundle bundle,
                       const Arguments &arguments, const Fitter &fit = {}) {
  std::cerr << "running on " << device->describe() << "\n";
  DeviceExecutor executor(device, std::move(bundle));
  return runFunction(executor, arguments, std::cout, fit);
}

/// `--device`. To count the simulator's multiprocessors is to ask for it.
static std::optional<std::string> getPlatform(const Arguments &arguments) {
  std::optional<std::string> platform = arguments.get("--device");
  if (!arguments.has("--multiprocessors"))
    return platform;
  if (platform && platform != "sim")
    throw UsageError(
        "--multiprocessors is for the simulator, not for --device " +
        *platform);
  return "sim";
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
  auto executor = simulate(compilation, std::move(bundle), arguments);
  std::cerr << "running in the simulator"
            << (platform ? "" : ", as no GPU here suits " + target) << "\n";
  return runFunction(*executor, arguments, std::cout, fit);
}

static int run(const Arguments &arguments) {
  Request request(arguments.operands[0], arguments);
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
  return {.name = "run",
          .summary = "Run a file or a bundle, on a GPU or in the simulator",
          .operand = "FILE|BUNDLE",
          .options =
              Request::getOptions({getRunOptions(),
                                   {getDeviceOption({"cuda", "hip", "sim"}),
                                    getMultiprocessorsOption()}}),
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
