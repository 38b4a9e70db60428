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

static std::string describeArrays(std::span<const Array> arrays) {
  std::vector<std::string> texts;
  for (const Array &array : arrays)
    texts.push_back(concat(getName(array.type), formatList(array.shape)));
  return arrays.empty() ? "no inputs" : "small integers in " + join(texts);
}

/// An element with no finite bound agrees with any value.
static void reportUnbounded(Compilation &compilation,
                            const reference::Expectation &wanted) {
  int64_t all = 0, unbounded = 0;
  std::string first;
  for (auto [position, output] : llvm::enumerate(wanted.outputs))
    for (const reference::Expectation::Element &element : output.elements) {
      ++all;
      if (std::isinf(element.tolerance) && unbounded++ == 0)
        first = concat("output ", position, " at ",
                       formatList(getCoordinates(output.shape, element.index)));
    }
  if (unbounded == 0)
    return;
  mlir::func::FuncOp function = compilation.getUnscheduledFunction();
  (unbounded == all ? function.emitError() : function.emitWarning())
      << unbounded << " of " << formatCount(all, "element")
      << " cannot be checked, from " << first << " on: they depend on "
      << "tensor.empty, an overflow, or a divisor that may be 0; fill each "
      << "accumulator, or try another --seed";
  compilation.require(unbounded < all);
}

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
                        const reference::Expectation &wanted,
                        const Arguments &arguments) {
  std::string kernel = concat("the ", bundle.manifest.target, " kernel");
  auto executor = simulate(compilation, std::move(bundle), arguments);
  reference::Comparison comparison;
  std::string extent, activity = "simulating " + kernel;
  if (isSampled(wanted)) {
    simulator::Sample sample =
        withProgress(activity, [&] { return executor->sample(inputs); });
    if (sample.blocks < sample.allBlocks)
      extent = concat("in ", sample.blocks, " of its ", sample.allBlocks,
                      " blocks, the first and the last among them");
    comparison =
        (extent.empty()
             ? wanted
             : createReference(compilation, executor->getBundle().manifest)
                   ->expectAmong(inputs, sample.written))
            .compare(sample.outputs);
    if (comparison.compared == 0)
      fail(kernel, " wrote no output ", extent);
  } else {
    comparison = wanted.compare(
        withProgress(activity, [&] { return execute(*executor, inputs); }));
  }
  if (extent.empty())
    extent = "on " +
             formatCount(executor->getMultiprocessorCount(), "multiprocessor");
  if (!comparison.passed())
    compilation.getUnscheduledFunction().emitError()
        << kernel
        << " gives a wrong result in the simulator: " << comparison.str();
  compilation.require(comparison.passed());
  std::cout << kernel << ", simulated " << extent << ": " << comparison.str()
            << "\n";
  reportVariant(*executor, inputs);
}

static int check(const Arguments &arguments) {
  Compilation compilation(Request(arguments.operands[0], arguments));
  const Target *target = compilation.request.target;
  Manifest manifest =
      target ? describe(compilation, *target) : describeInputs(compilation);
  std::vector<Array> inputs =
      drawInputs(manifest,
                 {.seed = arguments.getNumber("--seed").value_or(0),
                  .distribution = Distribution::SmallIntegers},
                 getSizes(manifest, arguments));
  reference::Expectation wanted = withProgress("computing the reference", [&] {
    return createReference(compilation, manifest)->expect(inputs);
  });
  reportUnbounded(compilation, wanted);
  std::cout << "comparing with the unscheduled @" << manifest.name << ", on "
            << describeArrays(inputs) << "\n"
            << std::flush;

  mlir::ModuleOp payload = compilation.getPayload();
  StepChecker checker(payload, compilation.getUnscheduledFunction().getName(),
                      inputs, wanted, std::cout);
  bool skipsSteps = arguments.has("--kernel-only");
  compilation.applySchedule(skipsSteps ? nullptr : &checker);

  if (!target && needsGpu(payload)) {
    target = Target::lookup(kLaunchTarget);
    if (!target)
      fail("the scheduled payload has GPU ops, which only the simulator runs; "
           "name a target with --target: ",
           listTargets());
    target->attachTo(payload);
    manifest = describe(compilation, *target);
  }
  if (!target)
    compilation.require(checker.finish());
  if (target)
    checkKernel(compilation, lower(compilation, *target, std::move(manifest)),
                inputs, wanted, arguments);
  else if (skipsSteps)
    throw UsageError("--kernel-only leaves nothing to check without --target");
  else if (checker.getCheckedCount() == 0)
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
                {.name = "--seed",
                 .value = "N",
                 .help = "The seed of the random inputs (default: 0)"},
                getShapeOption(),
                getMultiprocessorsOption()}}),
          .example = "matmul.mlir --target sm_90a",
          .run = check};
}

} // namespace heddle::driver
