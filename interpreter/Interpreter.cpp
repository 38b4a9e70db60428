#include "interpreter/Interpreter.h"

#include "interpreter/Link.h"

#include "mlir/Dialect/Transform/Interfaces/MatchInterfaces.h"
#include "mlir/Dialect/Transform/PDLExtension/PDLExtensionOps.h"
#include "mlir/IR/Verifier.h"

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

/// Keeps the stack of running steps, and tells the observers.
class Run : public TransformState::Extension {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Run)

  Run(TransformState &state, SmallVectorImpl<Operation *> &stack,
      ArrayRef<StepObserver *> observers)
      : Extension(state), stack(stack), observers(observers) {}

  // A step that fails never reaches its second probe, and stays on the stack
  // until the next probe finds it there.
  LogicalResult enter(Operation *step) {
    while (!stack.empty() && !runsDirectly(stack.back(), step))
      stack.pop_back();
    stack.push_back(step);
    return notify(&StepObserver::beforeStep);
  }

  LogicalResult leave(Operation *step) {
    while (stack.back() != step)
      stack.pop_back();
    LogicalResult result = notify(&StepObserver::afterStep);
    stack.pop_back();
    return result;
  }

private:
  LogicalResult notify(LogicalResult (StepObserver::*event)(const Step &)) {
    Step step = {stack.back(), ArrayRef(stack).drop_back(),
                 /*isInMatcher=*/false, getTransformState()};
    for (auto [caller, callee] : llvm::zip(stack, llvm::drop_begin(stack)))
      step.isInMatcher |= runsAsMatcher(caller, callee);
    return success(llvm::all_of(observers, [&](StepObserver *observer) {
      return succeeded((observer->*event)(step));
    }));
  }

  SmallVectorImpl<Operation *> &stack;
  ArrayRef<StepObserver *> observers;
};

class ProbeOp
    : public Op<ProbeOp, OpTrait::VariadicOperands, OpTrait::ZeroResults,
                MemoryEffectOpInterface::Trait, TransformOpInterface::Trait,
                MatchOpInterface::Trait> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ProbeOp)
  using Op::Op;

  static constexpr StringLiteral kBefore = "before";

  static constexpr StringLiteral getOperationName() {
    return "transform.heddle.probe";
  }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }

  static ProbeOp create(OpBuilder &builder, Location loc, ValueRange handles) {
    OperationState state(loc, getOperationName());
    state.addOperands(handles);
    return cast<ProbeOp>(builder.create(state));
  }

  void getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
    onlyReadsHandle((*this)->getOpOperands(), effects);
  }

  DiagnosedSilenceableFailure apply(TransformRewriter &, TransformResults &,
                                    TransformState &state) {
    Run &run = *state.getExtension<Run>();
    Operation *probe = getOperation();
    return succeeded(probe->hasAttr(kBefore) ? run.enter(probe->getNextNode())
                                             : run.leave(probe->getPrevNode()))
               ? DiagnosedSilenceableFailure::success()
               : DiagnosedSilenceableFailure::definiteFailure();
  }
};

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
    auto before = ProbeOp::create(builder, step->getLoc(), step->getOperands());
    before->setAttr(ProbeOp::kBefore, builder.getUnitAttr());
    probes.emplace_back(before);
    builder.setInsertionPointAfter(step);
    probes.emplace_back(ProbeOp::create(builder, step->getLoc(), ValueRange()));
  }
  return probes;
}

} // namespace

LogicalResult applySchedule(ModuleOp script, ModuleOp payload,
                            ArrayRef<StepObserver *> observers) {
  bool hasError = false;
  ScopedDiagnosticHandler watcher(
      payload.getContext(), [&](Diagnostic &diagnostic) {
        hasError |= diagnostic.getSeverity() == DiagnosticSeverity::Error;
        return failure(); // Leaves it to the next handler.
      });

  SmallVector<OwningOpRef<ProbeOp>> probes = insertProbes(script);
  SmallVector<Operation *> stack;
  LogicalResult result = applyTransforms(
      payload, findEntry(script), /*extraMapping=*/{},
      TransformOptions().enableExpensiveChecks(),
      /*enforceToplevelTransformOp=*/false, [&](TransformState &state) {
        state.addExtension<Run>(stack, observers);
      });
  // Some of upstream's steps give their reason as a remark, or not at all.
  if (failed(result) && !hasError && !stack.empty())
    return stack.back()->emitError()
           << stack.back()->getName()
           << " failed; --trace shows what its handles hold";
  return success(succeeded(result) && !hasError && succeeded(verify(payload)));
}

} // namespace heddle::interpreter
