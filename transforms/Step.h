// What the schedule ops have in common: their numbers, and how they refuse.

#ifndef HEDDLE_TRANSFORMS_STEP_H
#define HEDDLE_TRANSFORMS_STEP_H

#include "gpu/analysis/Contraction.h"
#include "transforms/Ops.h"

namespace heddle {

using StepResult = mlir::DiagnosedSilenceableFailure;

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

using OpCheck = llvm::function_ref<llvm::Error(mlir::Operation *)>;
using TargetCheck =
    llvm::function_ref<llvm::Error(mlir::Operation *, const Target &)>;

/// Records a hardware step's choice on every op of its handles, if `checkOp`
/// accepts them all and then, where the payload names a target, `checkTarget`.
StepResult recordChoice(mlir::Operation *step,
                        mlir::transform::TransformRewriter &rewriter,
                        const mlir::transform::TransformState &state,
                        llvm::StringRef name, mlir::Attribute choice,
                        OpCheck checkOp, TargetCheck checkTarget = nullptr);

/// Whether the contraction has anything to tile.
llvm::Error checkIsNotEmpty(const Contraction &contraction);

/// Whether `tile_to_blocks` can take the contraction.
llvm::Error checkIsUntiled(const Contraction &contraction);

/// The same contraction on the tensors that its buffers hold, if it has
/// buffers.
mlir::linalg::LinalgOp raiseToTensors(mlir::RewriterBase &rewriter,
                                      mlir::linalg::LinalgOp op);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_STEP_H
