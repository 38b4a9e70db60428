// What the schedule ops have in common: their numbers, and how they refuse.

#ifndef HEDDLE_TRANSFORMS_STEP_H
#define HEDDLE_TRANSFORMS_STEP_H

#include "gpu/analysis/Contraction.h"
#include "transforms/Ops.h"

namespace heddle {

using StepResult = mlir::DiagnosedSilenceableFailure;

/// A silenceable failure at the step, with a note at the payload op.
StepResult refuseStep(mlir::Operation *step, mlir::Operation *payload,
                      llvm::Error reason);

/// Checks that a step has `count` sizes, and those that are constants.
mlir::LogicalResult verifySizes(mlir::Operation *step,
                                llvm::ArrayRef<int64_t> staticSizes,
                                mlir::ValueRange params, size_t count);

/// A step's sizes for the op at `position` among `count`, with the params
/// filled in.
StepResult resolveSizes(mlir::Operation *step,
                        llvm::ArrayRef<int64_t> staticSizes,
                        mlir::ValueRange params,
                        const mlir::transform::TransformState &state,
                        llvm::SmallVectorImpl<int64_t> &sizes,
                        size_t position = 0, size_t count = 1);

template <typename Op>
mlir::LogicalResult verifySizes(Op step, size_t count) {
  return verifySizes(step, step.getStaticSizes(), step.getDynamicSizes(),
                     count);
}

template <typename Op>
StepResult resolveSizes(Op step, const mlir::transform::TransformState &state,
                        llvm::SmallVectorImpl<int64_t> &sizes) {
  return resolveSizes(step, step.getStaticSizes(), step.getDynamicSizes(),
                      state, sizes);
}

mlir::LogicalResult verifyEngine(mlir::Operation *step, llvm::StringRef name);

/// The contractions that a handle holds, if `check` accepts them all.
StepResult
getContractions(mlir::Operation *step, mlir::Value handle,
                const mlir::transform::TransformState &state,
                llvm::function_ref<llvm::Error(const Contraction &)> check,
                llvm::SmallVectorImpl<Contraction> &contractions);

/// The whole of a step that replaces each untiled contraction of its operand,
/// and whose result holds the new ones.
StepResult replaceContractions(
    mlir::Operation *step, mlir::transform::TransformResults &results,
    const mlir::transform::TransformState &state,
    llvm::function_ref<mlir::Operation *(const Contraction &)> replace);

/// The opening of a step that has sizes and takes contractions.
template <typename Op>
StepResult
resolveOperands(Op step, const mlir::transform::TransformState &state,
                llvm::function_ref<llvm::Error(const Contraction &)> check,
                llvm::SmallVectorImpl<int64_t> &sizes,
                llvm::SmallVectorImpl<Contraction> &contractions) {
  StepResult result = resolveSizes(step, state, sizes);
  if (!result.succeeded())
    return result;
  return getContractions(step, step.getTarget(), state, check, contractions);
}

using OpCheck = llvm::function_ref<llvm::Error(mlir::Operation *)>;

/// An op of a step's handle, and the step's sizes for it.
struct Sized {
  mlir::Operation *op;
  llvm::SmallVector<int64_t, 2> sizes;
};

/// The opening of a step that takes any op, and may have sizes for each.
template <typename Op>
StepResult resolveEach(Op step, const mlir::transform::TransformState &state,
                       llvm::function_ref<llvm::Error(const Sized &)> check,
                       llvm::SmallVectorImpl<Sized> &all) {
  auto ops = llvm::to_vector(state.getPayloadOps(step.getTarget()));
  for (auto [position, op] : llvm::enumerate(ops)) {
    Sized &next = all.emplace_back(Sized{op, {}});
    StepResult result =
        resolveSizes(step, step.getStaticSizes(), step.getDynamicSizes(), state,
                     next.sizes, position, ops.size());
    if (!result.succeeded())
      return result;
    if (llvm::Error reason = check(next))
      return refuseStep(step, op, std::move(reason));
  }
  return StepResult::success();
}

inline llvm::Error acceptAny(const Contraction &) {
  return llvm::Error::success();
}

using TargetCheck =
    llvm::function_ref<llvm::Error(mlir::Operation *, const Target &)>;

/// Records a hardware step's choice on every op of its handles, if `checkOp`
/// accepts them all and then, where the payload names a target, `checkTarget`.
StepResult recordChoice(mlir::Operation *step,
                        mlir::transform::TransformRewriter &rewriter,
                        const mlir::transform::TransformState &state,
                        llvm::StringRef name, mlir::Attribute choice,
                        OpCheck checkOp, TargetCheck checkTarget = nullptr);

/// For a step that rebuilds a contraction, which may have scales.
inline void copyScaledChoice(mlir::Operation *from, mlir::Operation *to) {
  if (auto choice = tile::getChoice<tile::ScaledChoiceAttr>(from))
    to->setAttr(choice.kName, choice);
}

/// Whether the op has anything to tile.
llvm::Error checkIsNotEmpty(mlir::linalg::LinalgOp op);

/// Whether `tile_to_blocks` can take the op.
llvm::Error checkCanTile(mlir::Operation *op);
inline llvm::Error checkIsUntiled(const Contraction &contraction) {
  return checkCanTile(contraction.op);
}

/// Whether `match_reduction` finds the op.
bool isUntiledReduction(mlir::Operation *op);

/// The same op on the tensors that its buffers hold, if it has buffers.
mlir::linalg::LinalgOp raiseToTensors(mlir::RewriterBase &rewriter,
                                      mlir::linalg::LinalgOp op);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_STEP_H
