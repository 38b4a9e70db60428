#include "interpreter/guards/IdleSteps.h"

#include "interpreter/guards/Arguments.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Transform/IR/TransformOps.h"

using namespace mlir;
using namespace mlir::transform;

namespace heddle::interpreter {

/// An empty handle that the step was to work on, or null.
static Value findEmptyHandle(const Step &step) {
  // To these, an empty handle is as good as any other.
  if (step.isInMatcher ||
      step.op->getName().getStringRef() == "transform.heddle.flatten" ||
      isa<IncludeOp, SequenceOp, ForeachOp, MergeHandlesOp, NumAssociationsOp,
          MatchOperationEmptyOp, CastOp, SelectOp, ReplicateOp>(step.op))
    return nullptr;
  for (Value handle : step.op->getOperands())
    if (countHeld(step, handle) == 0)
      return handle;
  return nullptr;
}

template <typename Predicate>
static bool holdsAny(const Step &step, Predicate predicate) {
  return llvm::any_of(step.state.getPayloadOps(step.op->getOperand(0)),
                      [&](Operation *root) {
                        return root
                            ->walk([&](Operation *op) {
                              return WalkResult(failure(predicate(op)));
                            })
                            .wasInterrupted();
                      });
}

/// Some steps search their operand, and fail if they find nothing.
static bool searchesInVain(const Step &step) {
  StringRef name = step.op->getName().getStringRef();
  if (name == "transform.heddle.match_contraction")
    return !holdsAny(step, [](Operation *op) {
      auto structured = dyn_cast<linalg::LinalgOp>(op);
      return structured && structured.getNumDpsInputs() >= 2 &&
             structured.getNumReductionLoops() != 0;
    });
  return name == "transform.gpu.map_forall_to_blocks" &&
         !holdsAny(step, llvm::IsaPred<scf::ForallOp>);
}

/// Whether the handle is one of `known`, or an included sequence has returned
/// one.
static bool comesFromRule(Value handle, const DenseSet<Value> &known) {
  auto include = handle.getDefiningOp<IncludeOp>();
  if (known.contains(handle) || !include)
    return known.contains(handle);
  auto callee = SymbolTable::lookupNearestSymbolFrom<NamedSequenceOp>(
      include, include.getTarget());
  return comesFromRule(callee.getBody().front().getTerminator()->getOperand(
                           cast<OpResult>(handle).getResultNumber()),
                       known);
}

bool IdleSteps::skipsStep(const Step &step) {
  return hadEmptyOps && !step.isInMatcher &&
         (findEmptyHandle(step) || searchesInVain(step));
}

LogicalResult IdleSteps::beforeStep(const Step &step) {
  // A rule that matches nothing is no slip, and nor is what follows from it.
  bool isExpected =
      isa<CollectMatchingOp>(step.op) ||
      step.op->getName().getStringRef() == "transform.heddle.match_reduction" ||
      llvm::any_of(step.op->getOperands(), [&](Value handle) {
        return comesFromRule(handle, mayBeEmpty) &&
               countHeld(step, handle) == 0;
      });
  if (isExpected)
    mayBeEmpty.insert_range(step.op->getResults());
  if (auto include = dyn_cast<IncludeOp>(step.op); include && isExpected)
    mayBeEmpty.insert_range(
        SymbolTable::lookupNearestSymbolFrom<NamedSequenceOp>(
            include, include.getTarget())
            .getArguments());

  Value handle = findEmptyHandle(step);
  // A clean-up serves whatever loops there are.
  if (!handle || isExpected || isa<ApplyLoopInvariantCodeMotionOp>(step.op) ||
      !reported.insert(step.op).second ||
      reported.contains(handle.getDefiningOp()))
    return success();
  StringRef name = sources.getName(handle);
  InFlightDiagnostic warning = step.op->emitWarning();
  warning << (name.empty() ? "a handle" : name) << " is empty, so "
          << getShortName(step.op) << " has nothing to work on; mend the step "
          << "that returns it, or drop this one";
  warning.attachNote(handle.getLoc()) << "the handle comes from here";
  return success();
}

} // namespace heddle::interpreter
