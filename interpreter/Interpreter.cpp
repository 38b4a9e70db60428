#include "interpreter/Interpreter.h"

#include "gpu/Refusal.h"
#include "interpreter/Link.h"
#include "interpreter/Requirements.h"

#include "mlir/Dialect/Transform/Interfaces/MatchInterfaces.h"
#include "mlir/Dialect/Transform/PDLExtension/PDLExtensionOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mlir::transform;

namespace heddle::interpreter {
namespace {

/// The sequence whose body holds `step`, by name, or null.
SymbolRefAttr getSequenceName(Operation *step) {
  auto sequence = dyn_cast<NamedSequenceOp>(step->getParentOp());
  return sequence ? SymbolRefAttr::get(sequence) : nullptr;
}

bool runsDirectly(Operation *caller, Operation *step) {
  if (SymbolRefAttr sequence = getSequenceName(step))
    return llvm::is_contained(getCallees(caller), sequence);
  return caller->isProperAncestor(step);
}

bool runsAsMatcher(Operation *caller, Operation *step) {
  if (auto loop = dyn_cast<ForeachMatchOp>(caller))
    return llvm::is_contained(loop.getMatchers(), getSequenceName(step));
  return isa<CollectMatchingOp>(caller);
}

class ProbeOp
    : public Op<ProbeOp, OpTrait::VariadicOperands, OpTrait::VariadicResults,
                MemoryEffectOpInterface::Trait, TransformOpInterface::Trait,
                MatchOpInterface::Trait> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ProbeOp)
  using Op::Op;

  static constexpr StringLiteral kBefore = "before";
  static constexpr StringLiteral kAfter = "after";
  static constexpr StringLiteral kInstead = "instead";

  static constexpr StringLiteral getOperationName() {
    return "transform.heddle.probe";
  }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }

  static ProbeOp create(OpBuilder &builder, Location loc, StringRef role,
                        ValueRange handles = {}, TypeRange results = {}) {
    OperationState state(loc, getOperationName());
    state.addAttribute(role, builder.getUnitAttr());
    state.addOperands(handles);
    state.addTypes(results);
    return cast<ProbeOp>(builder.create(state));
  }

  void getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
    onlyReadsHandle((*this)->getOpOperands(), effects);
    producesHandle((*this)->getOpResults(), effects);
  }

  DiagnosedSilenceableFailure apply(TransformRewriter &rewriter,
                                    TransformResults &results,
                                    TransformState &state);
};

/// The steps that are out of the script, each with a probe in its place.
class SkippedSteps {
public:
  ~SkippedSteps() {
    while (!steps.empty())
      restore(steps.begin()->first);
  }

  void skip(Operation *step) {
    OpBuilder builder(step);
    Operation *probe = ProbeOp::create(
        builder, step->getLoc(), ProbeOp::kInstead, {}, step->getResultTypes());
    step->replaceAllUsesWith(probe);
    step->remove();
    steps[probe] = step;
  }

  /// The step that belongs in the place of `op`, which may be that very step.
  Operation *restore(Operation *op) {
    Operation *step = steps.lookup(op);
    if (!step)
      return op;
    steps.erase(op);
    OpBuilder(op).insert(step);
    op->replaceAllUsesWith(step);
    op->erase();
    return step;
  }

private:
  DenseMap<Operation *, Operation *> steps;
};

struct Progress {
  /// The steps that are running, outermost first.
  SmallVector<Operation *> stack;
  /// Whether the last of them is at work, rather than an observer.
  bool isApplying = false;
  /// What a guard fears of it. That says more than upstream does, if it fails.
  std::optional<Diagnostic> suspicion;
};

/// So that the lowering can refuse a loop at the line of the step that made it.
void markLoops(const Step &step) {
  if (!step.mayChangePayload())
    return;
  for (Value handle : step.op->getResults())
    if (isa<TransformHandleTypeInterface>(handle.getType()))
      for (Operation *op : step.state.getPayloadOps(handle))
        if (isa<LoopLikeOpInterface>(op) && !getMakingStep(op))
          setMakingStep(op, step.op->getLoc());
}

/// Keeps the stack of running steps, and tells the observers.
class Run : public TransformState::Extension {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Run)

  Run(TransformState &state, Progress &progress, SkippedSteps &skipped,
      ArrayRef<StepObserver *> observers)
      : Extension(state), stack(progress.stack),
        isApplying(progress.isApplying), suspicion(progress.suspicion),
        skipped(skipped), observers(observers) {}

  // A step that fails never reaches its second probe, and stays on the stack
  // until the next probe finds it there.
  LogicalResult enter(Operation *op, RewriterBase &rewriter) {
    op = skipped.restore(op);
    while (!stack.empty() && !runsDirectly(stack.back(), op))
      stack.pop_back();
    stack.push_back(op);
    suspicion.reset();
    Step step = getStep(rewriter);
    if (llvm::none_of(observers, [&](StepObserver *observer) {
          return observer->skipsStep(step);
        }))
      return notify(&StepObserver::beforeStep, step);
    skipped.skip(stack.pop_back_val());
    return success();
  }

  LogicalResult leave(Operation *op, RewriterBase &rewriter) {
    if (isa<ProbeOp>(op))
      return success();
    while (stack.back() != op)
      stack.pop_back();
    markLoops(getStep(rewriter));
    LogicalResult result = notify(&StepObserver::afterStep, getStep(rewriter));
    stack.pop_back();
    suspicion.reset();
    return result;
  }

  /// What a probe returns once an observer has failed. Upstream's
  /// collect_matching crashes on a definite failure, so inside a matcher each
  /// probe only fails to match, and the first one outside ends the run.
  DiagnosedSilenceableFailure end(Operation *probe) {
    hasEnded = true;
    if (llvm::any_of(stack, [&](Operation *caller) {
          return isa<CollectMatchingOp>(caller) &&
                 caller->getBlock() != probe->getBlock();
        }))
      return emitSilenceableFailure(probe);
    return DiagnosedSilenceableFailure::definiteFailure();
  }

  bool hasEnded = false;

private:
  Step getStep(RewriterBase &rewriter) {
    Step step = {stack.back(),
                 ArrayRef(stack).drop_back(),
                 /*isInMatcher=*/false,
                 getTransformState(),
                 rewriter,
                 suspicion};
    for (auto [caller, callee] : llvm::zip(stack, llvm::drop_begin(stack)))
      step.isInMatcher |= runsAsMatcher(caller, callee);
    return step;
  }

  LogicalResult notify(LogicalResult (StepObserver::*event)(const Step &),
                       const Step &step) {
    isApplying = false;
    isApplying = llvm::all_of(observers, [&](StepObserver *observer) {
      return succeeded((observer->*event)(step));
    });
    return success(isApplying);
  }

  SmallVectorImpl<Operation *> &stack;
  bool &isApplying;
  std::optional<Diagnostic> &suspicion;
  SkippedSteps &skipped;
  ArrayRef<StepObserver *> observers;
};

DiagnosedSilenceableFailure ProbeOp::apply(TransformRewriter &rewriter,
                                           TransformResults &results,
                                           TransformState &state) {
  Run &run = *state.getExtension<Run>();
  Operation *probe = getOperation();
  results.setRemainingToEmpty(cast<TransformOpInterface>(probe));
  if (run.hasEnded ||
      (probe->hasAttr(kBefore) &&
       failed(run.enter(probe->getNextNode(), rewriter))) ||
      (probe->hasAttr(kAfter) &&
       failed(run.leave(probe->getPrevNode(), rewriter))))
    return run.end(probe);
  return DiagnosedSilenceableFailure::success();
}

struct ProbeExtension : TransformDialectExtension<ProbeExtension> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ProbeExtension)
  using Base::Base;

  void init() { registerTransformOps<ProbeOp>(); }
};

SmallVector<OwningOpRef<ProbeOp>> insertProbes(ModuleOp script) {
  DialectRegistry registry;
  registry.addExtensions<ProbeExtension>();
  script.getContext()->appendDialectRegistry(registry);

  SmallVector<Operation *> steps;
  script.walk([&](TransformOpInterface step) {
    // The body of a with_pdl_patterns has room for one transform op.
    if (!isa<ModuleOp, WithPDLPatternsOp>(step->getParentOp()))
      steps.push_back(step);
  });
  SmallVector<OwningOpRef<ProbeOp>> probes;
  for (Operation *step : steps) {
    OpBuilder builder(step);
    probes.emplace_back(ProbeOp::create(builder, step->getLoc(),
                                        ProbeOp::kBefore, step->getOperands()));
    builder.setInsertionPointAfter(step);
    probes.emplace_back(
        ProbeOp::create(builder, step->getLoc(), ProbeOp::kAfter));
  }
  return probes;
}

/// Moves a step's error from the payload to the step, and adds what it needs.
void explain(Diagnostic &error, Progress &progress,
             const DenseSet<Location> &scriptPlaces) {
  if (progress.suspicion) {
    error = std::move(*progress.suspicion);
    return;
  }
  Operation *step = progress.stack.back();
  if (!scriptPlaces.contains(error.getLocation())) {
    Diagnostic moved(step->getLoc(), DiagnosticSeverity::Error);
    moved << error.str();
    if (!isa<UnknownLoc>(error.getLocation()))
      moved.attachNote(error.getLocation()) << "when applied to this op";
    for (const Diagnostic &note : error.getNotes())
      moved.attachNote(note.getLocation()) << note.str();
    error = std::move(moved);
  }
  StringRef needs = getRequirement(step->getName().getStringRef());
  if (!needs.empty() && error.getLocation() == step->getLoc())
    error << "; " << step->getName() << " needs " << needs;
}

} // namespace

bool Step::mayChangePayload() const {
  return !isInMatcher &&
         !isa<IncludeOp, ForeachOp, ForeachMatchOp, SequenceOp>(op) &&
         doesModifyPayload(cast<TransformOpInterface>(op));
}

bool Step::isOwn() const {
  return op->getName().getStringRef().starts_with("transform.heddle.");
}

Suspicion Step::suspect(Operation *payload) const {
  if (suspicion)
    return {};
  suspicion.emplace(op->getLoc(), DiagnosticSeverity::Error);
  if (payload)
    suspicion->attachNote(payload->getLoc()) << "when applied to this op";
  return {&*suspicion};
}

InFlightDiagnostic Step::emitError(Operation *payload) const {
  InFlightDiagnostic error = op->emitError();
  if (payload)
    error.attachNote(payload->getLoc()) << "when applied to this op";
  for (Operation *caller : llvm::reverse(callers))
    error.attachNote(caller->getLoc()) << "reached from here";
  return error;
}

LogicalResult applySchedule(ModuleOp script, ModuleOp payload,
                            ArrayRef<StepObserver *> observers) {
  DenseSet<Location> scriptPlaces;
  script.walk([&](Operation *op) { scriptPlaces.insert(op->getLoc()); });
  Progress progress;
  bool hasError = false;
  ScopedDiagnosticHandler watcher(
      payload.getContext(), [&](Diagnostic &diagnostic) {
        bool isError = diagnostic.getSeverity() == DiagnosticSeverity::Error;
        if (isError && !std::exchange(hasError, true) && progress.isApplying &&
            !progress.stack.empty())
          explain(diagnostic, progress, scriptPlaces);
        return failure(); // Leaves it to the next handler.
      });

  SmallVector<OwningOpRef<ProbeOp>> probes = insertProbes(script);
  SkippedSteps skipped;
  LogicalResult result = applyTransforms(
      payload, findEntry(script), /*extraMapping=*/{},
      TransformOptions().enableExpensiveChecks(),
      /*enforceToplevelTransformOp=*/false, [&](TransformState &state) {
        state.addExtension<Run>(progress, skipped, observers);
      });
  // Some of upstream's steps give their reason as a remark, or not at all.
  if (failed(result) && !hasError && !progress.stack.empty())
    return progress.stack.back()->emitError()
           << progress.stack.back()->getName()
           << " failed; --trace shows what its handles hold";
  return success(succeeded(result) && !hasError && succeeded(verify(payload)));
}

} // namespace heddle::interpreter
