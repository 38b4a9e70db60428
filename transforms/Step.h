// What the schedule ops have in common: their numbers, and how they refuse.

#ifndef HEDDLE_TRANSFORMS_STEP_H
#define HEDDLE_TRANSFORMS_STEP_H

#include "gpu/scheduled/Contraction.h"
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

/// A step's sizes, with the params filled in.
StepResult resolveSizes(mlir::Operation *step,
                        llvm::ArrayRef<int64_t> staticSizes,
                        mlir::ValueRange params,
                        const mlir::transform::TransformState &state,
                        llvm::SmallVectorImpl<int64_t> &sizes);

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

inline llvm::Error acceptAny(const Contraction &) {
  return llvm::Error::success();
}

/// Checks a payload op for a hardware step. The target may be null.
using ChoiceCheck =
    llvm::function_ref<llvm::Error(mlir::Operation *, const Target *)>;

/// Records a choice on every op of the handles, if `check` accepts them all.
StepResult recordChoice(mlir::Operation *step, mlir::ValueRange handles,
                        mlir::transform::TransformRewriter &rewriter,
                        const mlir::transform::TransformState &state,
                        llvm::StringRef name, mlir::Attribute choice,
                        ChoiceCheck check);

/// Whether `tile_to_blocks` can take the contraction.
llvm::Error checkIsUntiled(const Contraction &contraction);

/// The same contraction on the tensors that its buffers hold, if it has
/// buffers.
mlir::linalg::LinalgOp raiseToTensors(mlir::RewriterBase &rewriter,
                                      mlir::linalg::LinalgOp op);

/// Whether the op is the loop of `tile_to_blocks`, or that of `tile_k`.
llvm::Error checkIsGrid(mlir::Operation *op);
llvm::Error checkIsKLoop(mlir::Operation *op);

/// Whether the op is a contraction that the chosen instruction can compute.
llvm::Error checkMapping(mlir::Operation *op, const Target *target,
                         tile::MmaChoiceAttr choice);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_STEP_H
