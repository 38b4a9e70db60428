#include "tools/driver/StepChecker.h"

#include "gpu/Compiler.h"
#include "interpreter/Sources.h"
#include "interpreter/guards/Guards.h"
#include "support/Progress.h"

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

using enum Verdict::Kind;

/// While the copies so far hold fewer ops than this, and four payloads more,
/// each is compared at once where that is quick. Up to the second, each is
/// kept.
static constexpr int64_t kEagerOps = 1'000, kKeptOps = 200'000;

InFlightDiagnostic StepChecker::Snapshot::blame() const {
  InFlightDiagnostic error = step->emitError();
  for (Operation *caller : llvm::reverse(callers))
    error.attachNote(caller->getLoc()) << "reached from here";
  return error;
}

/// A choice of hardware is a discardable attribute, which the CPU ignores.
static bool areAlike(Operation *lhs, Operation *rhs) {
  return OperationEquivalence::isEquivalentTo(
      lhs, rhs,
      OperationEquivalence::IgnoreLocations |
          OperationEquivalence::IgnoreDiscardableAttrs);
}

void StepChecker::appoint(StringRef function, Judge &judge, std::ostream &to) {
  judges[function] = &judge;
  out = &to;
}

LogicalResult StepChecker::beforeStep(const Step &step) {
  isDoubted = !interpreter::isVouchedFor(step);
  return success();
}

LogicalResult StepChecker::afterStep(const Step &step) {
  if (std::exchange(isDoubted, false) ||
      (scope == Scope::Every && step.mayChangePayload())) {
    bool isShared =
        pending.has_value() && !isa<transform::AlternativesOp>(step.op);
    std::optional<Diagnostic> suspicion;
    if (step.suspicion || pending)
      suspicion =
          std::move(step.suspicion ? step.suspicion : pending->suspicion);
    pending = {step.op, llvm::to_vector(step.callers), std::move(suspicion),
               isShared};
  }
  // An alternative works on a trial copy, and is judged once it is chosen.
  if (!pending || step.isInMatcher || copiedOps > kKeptOps + 4 * opCount ||
      llvm::any_of(step.callers, llvm::IsaPred<transform::AlternativesOp>))
    return success();

  bool isSuspected = pending->suspicion.has_value();
  takeSnapshot();
  bool isEager = isSuspected ||
                 (scope == Scope::Every && !judges.begin()->second->isSlow());
  return isEager && copiedOps <= kEagerOps + 4 * opCount ? settleAll()
                                                         : success();
}

void StepChecker::takeSnapshot() {
  Snapshot snapshot = *std::exchange(pending, std::nullopt);
  opCount = 0;
  payload.walk([&](Operation *) { ++opCount; });
  ModuleOp before = lastSeen ? lastSeen->get() : unscheduled;
  if (areAlike(payload, before)) {
    // Looking costs a small part of what copying and comparing would.
    copiedOps += opCount / 16;
    return;
  }
  copiedOps += opCount;
  if (needsGpu(payload)) {
    if (scope != Scope::Suspected || snapshot.suspicion)
      unjudged = snapshot.step;
    return;
  }

  // A change to a global or to a private function may be one to any other.
  bool changesAll = false;
  for (auto now : payload.getOps<SymbolOpInterface>()) {
    Operation *old = before.lookupSymbol(now.getName());
    if (old && areAlike(now, old))
      continue;
    if (isVariant(now) || (isa<func::FuncOp>(*now) && now.isPublic()))
      snapshot.changed.insert(now.getName());
    else
      changesAll = true;
  }
  for (auto function : unscheduled.getOps<func::FuncOp>())
    if (!function.isExternal() &&
        (changesAll || !payload.lookupSymbol(function.getName())))
      snapshot.changed.insert(function.getName());
  snapshot.payload = lastSeen =
      std::make_shared<OwningOpRef<ModuleOp>>(payload.clone());
  waiting.push_back(std::move(snapshot));
}

/// A variant stands before the function that it is a copy of. It is right at
/// any size, so it runs on the same inputs.
Judge *StepChecker::findJudge(func::FuncOp function) {
  Operation *original = function;
  while (isVariant(original) && original->getNextNode())
    original = original->getNextNode();
  auto name = original->getAttrOfType<StringAttr>("sym_name");
  auto source = name ? unscheduled.lookupSymbol<func::FuncOp>(name) : nullptr;
  if (!source)
    return nullptr;
  auto [entry, isNew] = judges.try_emplace(name);
  if (isNew)
    entry->second = ownJudges.emplace_back(Judge::create(source)).get();
  return entry->second;
}

Verdict StepChecker::examine(const Snapshot &snapshot, StringRef name) {
  auto function = snapshot.payload->get().lookupSymbol<func::FuncOp>(name);
  std::optional<ScopedDiagnosticHandler> silence;
  if (scope != Scope::Every)
    silence.emplace(payload.getContext(), [](Diagnostic &) {});
  else if (!function && judges.contains(name))
    return {Wrong, ("there is no func.func @" + name + " to run").str()};
  if (!function)
    return {Unknown};
  // This is called from MLIR's frames, which no exception may cross.
  try {
    runtime::Progress progress("checking " +
                               snapshot.step->getName().getStringRef().str());
    Judge *judge = findJudge(function);
    return judge ? judge->examine(function) : Verdict{Unknown};
  } catch (const std::bad_alloc &) {
    return {Unknown, "the host is out of memory"};
  } catch (const std::exception &unexpected) {
    llvm::report_fatal_error(unexpected.what());
  }
}

LogicalResult StepChecker::settle(StringRef function) {
  SmallVector<const Snapshot *> steps;
  for (const Snapshot &snapshot : waiting)
    if (snapshot.changed.contains(function))
      steps.push_back(&snapshot);
  const Snapshot *last = steps.back();
  StringRef name = last->step->getName().getStringRef();
  Verdict verdict = examine(*last, function);
  if (verdict.kind == CannotRun && scope == Scope::Every)
    return last->blame() << "after this step the payload cannot run on the "
                            "CPU; --kernel-only checks just the kernel";
  if (out && (verdict.kind == Right || verdict.kind == Unknown) &&
      !verdict.text.empty()) {
    *out << interpreter::formatPlace(last->step->getLoc()) << ": after "
         << name.str()
         << (steps.size() > 1 || last->isShared ? " and the steps before it"
                                                : "")
         << (judges.contains(function) ? "" : ", in @" + function.str()) << ": "
         << verdict.text << "\n"
         << std::flush;
    checkedCount += verdict.kind == Right;
  }
  if (verdict.kind == Right)
    return success();

  // The first that is wrong is to blame. One that could not be judged may still
  // hide an earlier one that can.
  constexpr size_t kMostToTry = 8;
  ArrayRef earlier = ArrayRef(steps).drop_back();
  if (verdict.kind != Wrong) {
    unjudged = last->step;
    for (size_t tries = 0; tries < kMostToTry && !earlier.empty() &&
                           verdict.kind != Wrong && verdict.kind != Right;
         ++tries)
      verdict = examine(*(last = earlier.consume_back()), function);
    if (verdict.kind != Wrong)
      return success();
  }
  const auto *first = llvm::partition_point(earlier, [&](const Snapshot *each) {
    Verdict found = examine(*each, function);
    if (found.kind == Wrong)
      verdict = found;
    return found.kind != Wrong;
  });
  const Snapshot &culprit = first == earlier.end() ? *last : **first;

  InFlightDiagnostic error = culprit.blame();
  if (!culprit.suspicion)
    return error << culprit.step->getName()
                 << (culprit.isShared ? ", or a step before it," : "")
                 << " changed the result: " << verdict.text;
  error << culprit.suspicion->str();
  for (const Diagnostic &note : culprit.suspicion->getNotes())
    error.attachNote(note.getLocation()) << note.str();
  error.attachNote() << "the step has changed the result: " << verdict.text;
  return error;
}

LogicalResult StepChecker::settleAll() {
  SetVector<StringRef> functions;
  for (const Snapshot &snapshot : waiting)
    functions.insert_range(snapshot.changed);
  for (StringRef function : functions)
    if (failed(settle(function)))
      return failure();
  waiting.clear();
  return success();
}

LogicalResult StepChecker::finish() {
  if (pending)
    takeSnapshot();
  while (scope == Scope::Suspected && !waiting.empty() &&
         !waiting.back().suspicion)
    waiting.pop_back();
  return settleAll();
}

} // namespace heddle::driver
