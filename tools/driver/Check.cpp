// heddle check

#include "runtime/Commands.h"
#include "runtime/Message.h"
#include "runtime/Progress.h"
#include "simulator/reference/Signature.h"
#include "tools/driver/Commands.h"
#include "tools/driver/Kernel.h"
#include "tools/driver/StepChecker.h"

#include <cmath>
#include <iostream>

using namespace heddle::runtime;

namespace heddle::driver {

/// What a script's own `gpu.launch` is simulated as, if no target is named.
static constexpr const char *kLaunchTarget = "sm_80";

/// Just enough of a manifest to draw inputs from. The CPU runs functions that
/// no target has an ABI for.
static Manifest describeInputs(Compilation &compilation) {
  mlir::func::FuncOp function = compilation.getUnscheduledFunction();
  compilation.require(reference::verifySignature(function));
  Manifest manifest;
  manifest.name = function.getName();
  for (mlir::BlockArgument argument : function.getArguments()) {
    Buffer &buffer = manifest.buffers.emplace_back();
    buffer.name = concat("arg", argument.getArgNumber());
    buffer.type = *getBufferType(argument.getType());
    auto shaped = mlir::dyn_cast<mlir::ShapedType>(argument.getType());
    for (int dim = 0; shaped && dim < shaped.getRank(); ++dim)
      buffer.shape.push_back(shaped.isDynamicDim(dim)
                                 ? Expr::name(concat(buffer.name, "_", dim))
                                 : Expr(shaped.getDimSize(dim)));
  }
  return manifest;
}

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

namespace {

/// The elements at which a wrong kernel would pass.
struct BlindSpots {
  explicit BlindSpots(const reference::Expectation &wanted) {
    for (auto [position, output] : llvm::enumerate(wanted.outputs)) {
      double looseTolerance = output.getLooseTolerance();
      for (auto [index, value, tolerance] : output.elements) {
        ++all;
        nans += std::isnan(value);
        wide += tolerance > looseTolerance;
        if (std::isinf(tolerance) && unbounded++ == 0)
          firstUnbounded =
              concat("output ", position, " at ",
                     formatList(getCoordinates(output.shape, index)));
      }
    }
  }

  bool areMost() const { return 2 * (nans + wide) > all; }

  /// Fails if there are no other elements.
  void report(Compilation &compilation) const {
    mlir::func::FuncOp function = compilation.getUnscheduledFunction();
    bool isBlind = all != 0 && unbounded + nans == all;
    auto diagnose = [&](int64_t count) {
      return (isBlind ? function.emitError() : function.emitWarning())
             << count << " of " << formatCount(all, "element");
    };
    if (unbounded != 0)
      diagnose(unbounded)
          << " cannot be checked, from " << firstUnbounded << " on: they "
          << "depend on tensor.empty, an overflow, or a divisor that may be 0; "
          << "fill each accumulator, or try another --seed or --input";
    if (nans != 0 && (isBlind || 2 * nans > all))
      diagnose(nans)
          << (nans == 1 ? " is" : " are")
          << " NaN on these inputs, which hides nearly any "
          << "mistake; give inputs that suit the function with --input";
    compilation.require(!isBlind);
  }

  int64_t all = 0, nans = 0;
  /// The wide bounds include the infinite ones.
  int64_t wide = 0, unbounded = 0;
  std::string firstUnbounded;
};

} // namespace

/// The inputs' sizes choose one variant, and the simulator runs no other.
static void reportVariant(const Executor &executor,
                          std::span<const Array> inputs) {
  const Manifest &manifest = executor.getBundle().manifest;
  if (manifest.variants.size() < 2)
    return;
  std::vector<std::vector<int64_t>> shapes;
  for (const Array &input : inputs)
    shapes.push_back(input.shape);
  const Variant &chosen = manifest.selectVariant(bindSizes(manifest, shapes));
  std::cout << "that was variant " << &chosen - manifest.variants.data() + 1
            << " of " << manifest.variants.size()
            << "; another --shape checks another\n";
}

static void checkKernel(Compilation &compilation, Bundle bundle,
                        std::span<const Array> inputs,
                        const Arguments &arguments) {
  std::string kernel = concat("the ", bundle.manifest.target, " kernel");
  auto reference = createReference(compilation);
  auto executor = simulate(compilation, std::move(bundle), arguments);
  int64_t adopted = 0;
  auto relay = [&](simulator::Handover &handover) {
    mlir::Location place =
        compilation.getPayload().lookupSymbol(handover.kernel.name)->getLoc();
    bool isRight = reference->adopt(inputs, place, handover.elements,
                                    handover.written, handover.isPartial);
    adopted += isRight;
    return isRight;
  };

  std::vector<Array> outputs;
  reference::Expectation wanted;
  std::string extent =
      "on " + formatCount(executor->getMultiprocessorCount(), "multiprocessor");
  std::string activity = "simulating " + kernel;
  if (reference->isLarge(inputs)) {
    simulator::Sample sample =
        withProgress(activity, [&] { return executor->sample(inputs, relay); });
    outputs = std::move(sample.outputs);
    bool isPartial = sample.blocks < sample.allBlocks;
    if (isPartial)
      extent = concat("in ", sample.blocks, " of its ", sample.allBlocks,
                      " blocks, the first and the last among them");
    if (llvm::all_of(sample.written, std::mem_fn(&std::vector<int64_t>::empty)))
      fail(kernel, " wrote no output ", extent);
    wanted = isPartial ? reference->expectAmong(inputs, sample.written)
                       : reference->expect(inputs);
  } else {
    outputs =
        withProgress(activity, [&] { return executor->run(inputs, relay); });
    wanted = reference->expect(inputs);
  }

  reference::Comparison comparison = wanted.compare(outputs);
  if (!comparison.passed())
    compilation.getUnscheduledFunction().emitError()
        << kernel
        << " gives a wrong result in the simulator: " << comparison.str();
  compilation.require(comparison.passed());
  BlindSpots(wanted).report(compilation);
  std::cout << kernel << ", simulated " << extent << ": " << comparison.str()
            << "\n";
  if (adopted != 0)
    std::cout << formatCount(adopted, "tensor") << " between its kernels "
              << (adopted == 1 ? "was" : "were")
              << " compared too, and the bounds start afresh at each\n";
  reportVariant(*executor, inputs);
}

static int check(const Arguments &arguments) {
  Compilation compilation(Request(arguments.operands[0], arguments));
  const Target *target = compilation.request.target;
  bool skipsSteps = arguments.has("--kernel-only");
  Manifest manifest =
      target ? describe(compilation, *target) : describeInputs(compilation);
  auto reference = createReference(compilation);
  GivenInputs given(manifest, arguments);
  RandomInputs random = {
      arguments.getNumber("--seed").value_or(0), Distribution::SmallIntegers,
      reference->findAdjustments(manifest, given.sizes, given.arrays)};
  std::vector<Array> inputs = std::move(given).complete(manifest, random);

  // The steps can only be judged by the outputs, and the kernels one by one.
  bool leavesDepthToKernels = target && reference->isDeep();
  std::optional<reference::Expectation> wanted;
  if (!skipsSteps && !(leavesDepthToKernels && reference->isLarge(inputs))) {
    wanted = withProgress("computing the reference",
                          [&] { return reference->expect(inputs); });
    if (!target)
      BlindSpots(*wanted).report(compilation);
    else if (leavesDepthToKernels && BlindSpots(*wanted).areMost())
      wanted.reset();
  }
  std::cout << "comparing with the unscheduled @" << manifest.name << ", on "
            << listInputs(inputs, arguments.getAll("--input"), random) << "\n";
  if (!skipsSteps && !wanted)
    std::cout << "the function is too deep to judge each step by; the "
                 "comparison of its kernels covers them\n";
  std::cout << std::flush;

  mlir::ModuleOp payload = compilation.getPayload();
  std::optional<StepChecker> checker;
  if (wanted)
    checker.emplace(payload, compilation.getUnscheduledFunction().getName(),
                    inputs, *wanted, std::cout);
  compilation.applySchedule(checker ? &*checker : nullptr);

  if (!target && needsGpu(payload)) {
    target = Target::lookup(kLaunchTarget);
    if (!target)
      fail("the scheduled payload has GPU ops, which only the simulator runs; "
           "name a target with --target: ",
           listTargets());
    target->attachTo(payload);
    manifest = describe(compilation, *target);
  }
  if (target) {
    checkKernel(compilation, lower(compilation, *target, std::move(manifest)),
                inputs, arguments);
    return kSuccess;
  }
  if (!checker)
    throw UsageError("--kernel-only leaves nothing to check without --target");
  compilation.require(checker->finish());
  if (checker->getCheckedCount() == 0)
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
