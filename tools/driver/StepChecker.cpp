#include "tools/driver/StepChecker.h"

#include "gpu/Compiler.h"
#include "interpreter/Sources.h"
#include "runtime/Error.h"
#include "runtime/Progress.h"
#include "simulator/reference/CpuFunction.h"
#include "simulator/reference/CpuSampling.h"

#include "mlir/Dialect/Transform/IR/TransformOps.h"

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

static bool isSampled(const reference::Expectation &wanted) {
  return llvm::any_of(wanted.outputs, [](const auto &output) {
    return std::ssize(output.elements) < runtime::countElements(output.shape);
  });
}

/// Every fourth sample, and the last, whose tile is the most ragged.
static reference::Expectation thin(reference::Expectation samples) {
  for (reference::Expectation::Output &output : samples.outputs) {
    std::vector<reference::Expectation::Element> kept;
    for (auto [position, element] : llvm::enumerate(output.elements))
      if (position % 4 == 0 || &element == &output.elements.back())
        kept.push_back(element);
    output.elements = std::move(kept);
  }
  return samples;
}

InFlightDiagnostic StepChecker::Snapshot::blame() const {
  InFlightDiagnostic error = step->emitError();
  for (Operation *caller : llvm::reverse(callers))
    error.attachNote(caller->getLoc()) << "reached from here";
  return error;
}

func::FuncOp StepChecker::Snapshot::getFunction() const {
  return payload.get().lookupSymbol<func::FuncOp>(function);
}

/// A choice of hardware is a discardable attribute, which the CPU ignores.
static bool areAlike(Operation *lhs, Operation *rhs) {
  return OperationEquivalence::isEquivalentTo(
      lhs, rhs,
      OperationEquivalence::IgnoreLocations |
          OperationEquivalence::IgnoreDiscardableAttrs);
}

StepChecker::StepChecker(ModuleOp payload, StringRef function,
                         std::span<const runtime::Array> inputs,
                         const reference::Expectation &wanted,
                         std::ostream &out)
    : payload(payload), function(function), inputs(inputs), wanted(wanted),
      out(out), lastSeen(payload.clone()) {
  if (isSampled(wanted))
    fewSamples = thin(wanted);
}

std::optional<reference::Comparison>
StepChecker::run(const Snapshot &snapshot,
                 const reference::Expectation &expected) const {
  runtime::Progress progress("checking " +
                             snapshot.step->getName().getStringRef().str());
  auto program = reference::CpuFunction::compile(snapshot.getFunction());
  if (!program)
    return std::nullopt;
  std::vector<runtime::Array> outputs = program->run(inputs);
  // Bufferization may reuse an argument, which then counts as an output too.
  size_t count = std::min(outputs.size(), expected.outputs.size());
  return expected.compare(std::span(outputs).first(count));
}

LogicalResult StepChecker::check(const Snapshot &snapshot,
                                 const reference::Expectation &expected) {
  std::string name = snapshot.step->getName().getStringRef().str(), fault;
  // This is called from MLIR's frames, which no exception may cross.
  try {
    std::optional<reference::Comparison> comparison = run(snapshot, expected);
    if (!comparison)
      return snapshot.blame()
             << "after this step the payload cannot run on "
                "the CPU; --kernel-only checks just the kernel";
    if (comparison->passed()) {
      out << interpreter::formatPlace(snapshot.step->getLoc()) << ": after "
          << name
          << (snapshot.function == function ? "" : ", in @" + snapshot.function)
          << ": " << comparison->str() << "\n"
          << std::flush;
      waiting.erase(snapshot.function);
      ++checkedCount;
      return success();
    }
    fault = name + " changed the result: " + comparison->str();
  } catch (const runtime::Error &error) {
    fault = std::string("after this step the payload fails: ") + error.what();
  } catch (const std::bad_alloc &) {
    return snapshot.blame() << "the host is out of memory; use smaller sizes";
  } catch (const std::exception &unexpected) {
    llvm::report_fatal_error(unexpected.what());
  }
  for (const Snapshot &earlier : std::exchange(waiting[snapshot.function], {}))
    if (failed(check(earlier, wanted)))
      return failure();
  return snapshot.blame() << fault;
}

LogicalResult StepChecker::afterStep(const Step &step) {
  // An alternative works on a trial copy, and is judged once it is chosen.
  if (step.isInMatcher ||
      llvm::any_of(step.callers, llvm::IsaPred<transform::AlternativesOp>))
    return success();
  if (areAlike(payload, *lastSeen) || needsGpu(payload))
    return success();
  if (!payload.lookupSymbol<func::FuncOp>(function))
    return step.emitError() << "after this step there is no func.func @"
                            << function << " to run";
  OwningOpRef<ModuleOp> before = std::exchange(lastSeen, payload.clone());

  // A change to anything but a variant is one to the function, or to what it
  // calls.
  SetVector<StringRef> changed;
  for (auto now : payload.getOps<SymbolOpInterface>())
    if (Operation *old = before->lookupSymbol(now.getName());
        !old || !areAlike(now, old))
      changed.insert(isVariant(now) ? now.getName() : function);
  for (StringRef name : changed)
    if (failed(checkOrPostpone({step.op, llvm::to_vector(step.callers),
                                payload.clone(), name.str()})))
      return failure();
  return success();
}

LogicalResult StepChecker::checkOrPostpone(Snapshot snapshot) {
  if (!fewSamples)
    return check(snapshot, wanted);
  if (reference::skipUnsampledTiles(snapshot.getFunction(), *fewSamples))
    return check(snapshot, *fewSamples);
  out << interpreter::formatPlace(snapshot.step->getLoc()) << ": after "
      << snapshot.step->getName().getStringRef().str()
      << ": too large to run each time; the next comparison covers it\n";
  snapshot.payload = payload.clone();
  waiting[snapshot.function].push_back(std::move(snapshot));
  return success();
}

LogicalResult StepChecker::finish() {
  while (!waiting.empty()) {
    std::vector<Snapshot> &snapshots = waiting.begin()->second;
    Snapshot last = std::move(snapshots.back());
    snapshots.pop_back();
    if (failed(check(last, wanted)))
      return failure();
  }
  return success();
}

} // namespace heddle::driver
