// Two ops of which the first can join the loop of the second, as steps that
// come before any tiling see them.

#ifndef HEDDLE_TRANSFORMS_ONLINE_CHAIN_H
#define HEDDLE_TRANSFORMS_ONLINE_CHAIN_H

#include "transforms/Step.h"
#include "transforms/online/Plan.h"

namespace heddle::online {

/// The sums that the op leads to by way of a reduction. Only a contraction
/// looks for contractions, and it looks no further than those.
llvm::SmallVector<mlir::linalg::LinalgOp>
findCandidates(mlir::Operation *first);

/// Whether an exponential lies between the two.
bool hasPower(mlir::Operation *first, mlir::Operation *second);

/// The first candidate whose loop all between them could join, with nothing
/// computed twice. Null, and no reason, if there is no candidate.
llvm::Expected<mlir::linalg::LinalgOp> findSum(mlir::Operation *first);

/// The plan for the untiled contractions of a step's first two handles. It
/// stays null if both are empty.
StepResult planChain(mlir::Operation *step,
                     const mlir::transform::TransformState &state,
                     std::unique_ptr<Plan> &plan);

} // namespace heddle::online

#endif // HEDDLE_TRANSFORMS_ONLINE_CHAIN_H
