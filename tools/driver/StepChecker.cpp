#include "tools/driver/StepChecker.h"

#include "interpreter/Sources.h"
#include "runtime/Error.h"
#include "simulator/reference/CpuFunction.h"

#include "mlir/Dialect/Transform/IR/TransformOps.h"
#include "mlir/IR/Verifier.h"

#include <ostream>

using namespace mlir;
using heddle::interpreter::Step;

namespace heddle::driver {

bool needsGpu(ModuleOp payload) {
  WalkResult result = payload.walk([](Operation *op) {
    return llvm::is_contained({"gpu", "nvgpu", "nvvm", "amdgpu", "rocdl"},
                              op->getName().getDialectNamespace())
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return result.wasInterrupted();
}

/// An error at the step, with the way that the script came to it.
static InFlightDiagnostic blame(const Step &step) {
  InFlightDiagnostic error = step.op->emitError();
  for (Operation *caller : llvm::reverse(step.callers))
    error.attachNote(caller->getLoc()) << "reached from here";
  return error;
}

StepChecker::StepChecker(ModuleOp payload, StringRef function,
                         std::span<const runtime::Array> inputs,
                         const reference::Expectation &wanted,
                         std::ostream &out)
    : payload(payload), function(function), inputs(inputs), wanted(wanted),
      out(out), lastChecked(payload.clone()) {}

FailureOr<reference::Comparison> StepChecker::compare(const Step &step) {
  if (failed(verify(payload)))
    return blame(step) << "this step left the payload invalid";
  auto scheduled = payload.lookupSymbol<func::FuncOp>(function);
  if (!scheduled)
    return blame(step) << "after this step there is no func.func @" << function
                       << " to run";
  // This is called from MLIR's frames, which no exception may cross.
  try {
    auto program = reference::CpuFunction::compile(scheduled);
    if (!program)
      return blame(step) << "after this step the payload cannot run on the "
                            "CPU; --kernel-only checks just the kernel";
    std::vector<runtime::Array> outputs = program->run(inputs);
    // Bufferization may reuse an argument, which then counts as an output too.
    size_t count = std::min(outputs.size(), wanted.outputs.size());
    return wanted.compare(std::span(outputs).first(count));
  } catch (const runtime::Error &error) {
    return blame(step) << "after this step the payload fails: " << error.what();
  } catch (const std::bad_alloc &) {
    return blame(step) << "the host is out of memory; use smaller sizes";
  } catch (const std::exception &fault) {
    llvm::report_fatal_error(fault.what());
  }
}

LogicalResult StepChecker::afterStep(const Step &step) {
  // An alternative works on a trial copy, and is judged once it is chosen.
  if (step.isInMatcher ||
      llvm::any_of(step.callers, llvm::IsaPred<transform::AlternativesOp>))
    return success();
  // A choice of hardware is a discardable attribute, which the CPU ignores.
  if (OperationEquivalence::isEquivalentTo(
          payload, *lastChecked,
          OperationEquivalence::IgnoreLocations |
              OperationEquivalence::IgnoreDiscardableAttrs) ||
      needsGpu(payload))
    return success();

  FailureOr<reference::Comparison> comparison = compare(step);
  if (failed(comparison))
    return failure();
  if (!comparison->passed())
    return blame(step) << step.op->getName()
                       << " changed the result: " << comparison->str();
  out << interpreter::formatPlace(step.op->getLoc()) << ": after "
      << step.op->getName().getStringRef().str() << ": " << comparison->str()
      << "\n"
      << std::flush;
  lastChecked = payload.clone();
  ++checkedCount;
  return success();
}

} // namespace heddle::driver
