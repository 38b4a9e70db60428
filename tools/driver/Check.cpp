// heddle check

#include "support/Message.h"
#include "support/Progress.h"
#include "tools/cli/Commands.h"
#include "tools/driver/Commands.h"
#include "tools/driver/Kernel.h"
#include "tools/driver/KernelChecker.h"
#include "tools/explain/Variants.h"
#include "verify/reference/Signature.h"

#include <iostream>

using namespace heddle::runtime;

namespace heddle::driver {

/// What a script's own `gpu.launch` is simulated as, if no target is named.
static constexpr const char *kLaunchTarget = "sm_80";

static std::string listInputs(std::span<const Array> inputs,
                              std::vector<std::string> files,
                              const RandomInputs &random) {
  std::vector<std::string> drawn;
  for (const Array &array : inputs.subspan(files.size()))
    drawn.push_back(concat(getName(array.type), formatList(array.shape)));
  for (const auto &[input, range, exponent] : random.adjustments)
    drawn[input - files.size()] += concat(
        range ? concat(" from ", range->front(), " to ", range->back()) : "",
        exponent ? concat(" over ", int64_t{1} << -exponent) : "");
  if (!drawn.empty())
    files.push_back("small integers in " + join(drawn));
  return inputs.empty() ? "no inputs" : join(files);
}

/// Small integers, and then normal values, unless every input is given.
static std::vector<Problem> drawProblems(const reference::Reference &reference,
                                         const Manifest &manifest,
                                         const Arguments &arguments) {
  GivenInputs given(manifest, arguments);
  uint64_t seed = arguments.getNumber("--seed").value_or(0);
  std::vector<Problem> problems;
  problems.push_back(drawProblem(&reference, manifest, given.sizes,
                                 Distribution::SmallIntegers, seed,
                                 given.arrays));
  if (given.arrays.size() < manifest.getInputs().size())
    problems.push_back(drawProblem(&reference, manifest, given.sizes,
                                   Distribution::Normal, seed,
                                   std::move(given.arrays)));
  return problems;
}

static std::string listSizes(const Bindings &sizes) {
  std::vector<std::string> items;
  for (const auto &[name, size] : sizes)
    items.push_back(concat(name, "=", size));
  return join(items, ",");
}

/// The sizes that were asked for choose one variant. Each of the others is run
/// at the nearest sizes that choose it.
static void checkOtherVariants(Compilation &compilation,
                               simulator::Simulator &simulator,
                               const Problem &asked) {
  const Manifest &manifest = simulator.getBundle().manifest;
  if (manifest.variants.size() < 2)
    return;
  auto reference = createReference(compilation);
  for (auto [position, sizes] : llvm::enumerate(explain::findSizesOfVariants(
           manifest, asked.sizes, simulator.getMultiprocessorCount(),
           explain::Aim::Nearest))) {
    std::cout << "variant " << position + 1 << " of "
              << manifest.variants.size();
    if (!sizes || *sizes == asked.sizes) {
      std::cout << (sizes
                        ? " is the one above\n"
                        : " was not run: no sizes were found that choose it\n");
      continue;
    }
    std::cout << ", with --shape " << listSizes(*sizes) << ": " << std::flush;
    Problem problem =
        drawProblem(reference.get(), manifest, *sizes,
                    Distribution::SmallIntegers, asked.random.seed);
    std::cout << checkKernels(compilation, simulator, problem.inputs,
                              problem.isSlowToSimulate())
                     .comparison.str()
              << "\n";
  }
}

static void checkBundle(Compilation &compilation, Bundle bundle,
                        std::span<const Problem> problems,
                        const Arguments &arguments) {
  std::string kernel = concat("the ", bundle.manifest.target, " kernel");
  auto simulator = simulate(compilation, std::move(bundle), arguments);
  auto run = [&](const Problem &problem) {
    return checkKernels(compilation, *simulator, problem.inputs,
                        problem.size.isLarge);
  };
  KernelReport report = run(problems.front());
  compilation.require(
      report.blindSpots.report(compilation.getUnscheduledFunction().getLoc()));
  std::cout << kernel << ", simulated " << report.extent << ": "
            << report.comparison.str() << "\n";
  if (report.adopted != 0)
    std::cout << formatCount(report.adopted, "tensor")
              << " between its kernels "
              << (report.adopted == 1 ? "was" : "were")
              << " compared too, and the bounds start afresh at each\n";
  for (const Problem &problem : problems.subspan(1)) {
    std::cout << "on normal inputs, which show lost precision: " << std::flush;
    std::cout << run(problem).comparison.str() << "\n";
  }
  checkOtherVariants(compilation, *simulator, problems.front());
}

static int check(const Arguments &arguments) {
  Compilation compilation(Request(arguments.operands[0], arguments));
  const Target *target = compilation.request.target;
  mlir::func::FuncOp function = compilation.getUnscheduledFunction();
  if (!target)
    compilation.require(reference::verifySignature(function));
  Manifest manifest =
      target ? describe(compilation, *target) : describeInputs(function);
  auto reference = createReference(compilation);
  std::vector<Problem> problems = drawProblems(*reference, manifest, arguments);
  // The steps can only be judged by the outputs, and the kernels one by one.
  bool leavesDepthToKernels = target && reference->isDeep();
  Judge judge(function, std::move(reference), std::move(problems));
  const Problem &first = judge.getProblems().front();

  bool skipsSteps = arguments.has("--kernel-only");
  bool isTooDeep = leavesDepthToKernels && first.size.isLarge;
  if (!skipsSteps && !isTooDeep) {
    BlindSpots blindSpots(withProgress("computing the reference", [&] {
      return std::cref(judge.getExpectation(0));
    }));
    if (!target)
      compilation.require(blindSpots.report(function.getLoc()));
    isTooDeep = leavesDepthToKernels && blindSpots.areMost();
  }
  std::cout << "comparing with the unscheduled @" << manifest.name << ", on "
            << listInputs(first.inputs, arguments.getAll("--input"),
                          first.random)
            << "\n";
  if (!skipsSteps && isTooDeep)
    std::cout << "the function is too deep to judge each step by; the "
                 "comparison of its kernels covers them\n";
  std::cout << std::flush;

  StepChecker checker =
      compilation.createChecker(skipsSteps  ? StepChecker::Scope::Suspected
                                : isTooDeep ? StepChecker::Scope::Doubted
                                            : StepChecker::Scope::Every);
  checker.appoint(function.getName(), judge, std::cout);
  compilation.applySchedule(nullptr, &checker);

  mlir::ModuleOp payload = compilation.getPayload();
  if (!target && needsGpu(payload)) {
    target = Target::lookup(kLaunchTarget);
    target->attachTo(payload);
    manifest = describe(compilation, *target);
  }
  if (target) {
    checkBundle(compilation,
                lowerUnchecked(compilation, *target, std::move(manifest)),
                judge.getProblems(), arguments);
    return kSuccess;
  }
  if (skipsSteps)
    throw UsageError("--kernel-only leaves nothing to check without --target");
  if (checker.getUnjudgedStep() && checker.getCheckedCount() == 0)
    fail("no step could be judged; give smaller sizes, inputs that suit the "
         "function, or a --target");
  if (!compilation.hasSchedule())
    fail("there is nothing to compare; give a schedule, or a --target");
  if (checker.getCheckedCount() == 0)
    std::cout << "nothing to compare: no step changed the payload, and no "
                 "--target is named\n";
  return kSuccess;
}

Command getCheckCommand() {
  return {.name = "check",
          .summary = "Compare each step, and the simulated kernel, with the "
                     "unscheduled payload",
          .operand = "FILE",
          .options = Request::getOptions(
              {{{.name = "--kernel-only",
                 .help = "Do not run the payload after each step"},
                getInputOption(),
                getSeedOption(),
                getShapeOption(),
                getMultiprocessorsOption()}}),
          .example = "matmul.mlir --target sm_90a",
          .run = check};
}

} // namespace heddle::driver
