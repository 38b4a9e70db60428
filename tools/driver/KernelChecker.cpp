#include "tools/driver/KernelChecker.h"

#include "support/Message.h"
#include "support/Progress.h"
#include "tools/driver/Kernel.h"
#include "tools/explain/Variants.h"

using namespace heddle::runtime;

namespace heddle::driver {

static mlir::Location getPlaceOfResult(Compilation &compilation) {
  return compilation.unjudgedStep
             ? compilation.unjudgedStep->getLoc()
             : compilation.getUnscheduledFunction().getLoc();
}

KernelReport checkKernels(Compilation &compilation,
                          simulator::Simulator &simulator,
                          std::span<const Array> inputs, bool isSampled) {
  std::string kernel =
      concat("the ", simulator.getBundle().manifest.target, " kernel");
  auto reference = createReference(compilation);
  mlir::SymbolTable kernels(compilation.getPayload());
  int64_t adopted = 0;
  auto relay = [&](simulator::Handover &handover) {
    mlir::Operation *kernel = kernels.lookup(handover.kernel.name);
    mlir::Operation *next = kernel->getNextNode();
    try {
      bool isRight =
          reference->adopt(inputs, kernel->getLoc(), handover.elements,
                           handover.written, handover.isPartial);
      adopted += isRight;
      return isRight;
    } catch (const Error &) {
      // A tensor that takes several kernels is not wrong before the last.
      if (next && next->getLoc() == kernel->getLoc())
        return false;
      throw;
    }
  };

  reference::Expectation wanted;
  reference::Comparison comparison;
  std::string extent =
      "on " + formatCount(simulator.getMultiprocessorCount(), "multiprocessor");
  std::string activity = "simulating " + kernel;
  if (isSampled) {
    simulator::Sample sample =
        withProgress(activity, [&] { return simulator.sample(inputs, relay); });
    bool isPartial = sample.blocks < sample.allBlocks;
    if (isPartial)
      extent = concat("in ", sample.blocks, " of its ", sample.allBlocks,
                      " blocks, the first and the last among them");
    if (isPartial &&
        llvm::all_of(sample.written, std::mem_fn(&std::vector<int64_t>::empty)))
      fail(kernel, " wrote no output ", extent);
    wanted = isPartial ? reference->expectAmong(inputs, sample.written)
                       : reference->expect(inputs);
    comparison = wanted.compare(sample.read);
  } else {
    std::vector<Array> outputs =
        withProgress(activity, [&] { return simulator.run(inputs, relay); });
    wanted = reference->expect(inputs);
    comparison = wanted.compare(outputs);
  }
  if (!comparison.passed())
    emitError(getPlaceOfResult(compilation))
        << kernel
        << " gives a wrong result in the simulator: " << comparison.str();
  compilation.require(comparison.passed());
  return {comparison, BlindSpots(wanted), extent, adopted};
}

/// With no reference, only races and faults show. A 1 is a fair index, and a
/// fair divisor.
static void runOnOnes(simulator::Simulator &simulator) {
  constexpr int64_t kDynamicSize = 64;
  const Manifest &manifest = simulator.getBundle().manifest;
  RandomInputs ones;
  for (int input : llvm::seq<int>(manifest.getInputs().size()))
    ones.adjustments.push_back({input, {{1, 1}}});
  simulator.sample(
      drawInputs(manifest, ones, explain::fillSizes(manifest, kDynamicSize)),
      [](simulator::Handover &) { return false; });
}

void vouchForKernels(Compilation &compilation, const Bundle &bundle) {
  std::unique_ptr<simulator::Simulator> simulator =
      simulator::load(compilation.getPayload(), bundle);
  compilation.require(simulator != nullptr);
  std::unique_ptr<Judge> judge =
      Judge::create(compilation.getUnscheduledFunction());
  bool isJudged = false;
  try {
    if (!judge || !judge->hasReference())
      runOnOnes(*simulator);
    else
      for (const Problem &problem : judge->getProblems())
        isJudged |= !checkKernels(compilation, *simulator, problem.inputs,
                                  problem.isSlowToSimulate())
                         .blindSpots.areMost();
  } catch (const Error &error) {
    emitError(getPlaceOfResult(compilation))
        << "the kernel fails in the simulator: " << error.what();
    throw Refused();
  }
  if (compilation.unjudgedStep && !isJudged)
    emitWarning(compilation.unjudgedStep->getLoc())
        << "no guard vouches for this step, and the payload has no reference "
           "that is narrow enough to judge it by; 'heddle check' says why";
}

} // namespace heddle::driver
