// Which of a grid's loops goes along each dimension of a tensor, or along each
// loop of an op.
//
// A grid that takes rows cuts `x[rows, columns]` as `[0, kWhole]`. So it cuts
// `transpose(x)` as
// `[kWhole, 0]`, and the row sums as `[0]`. It does not cut the column sums at
// all, and those cannot be in its kernel. A dimension of size 1 is never cut.

#ifndef HEDDLE_TRANSFORMS_CUTS_H
#define HEDDLE_TRANSFORMS_CUTS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace heddle {

using Cuts = llvm::SmallVector<int>;
inline constexpr int kWhole = -1;

/// A grid has a loop for each of the op's parallel loops, in order. It cuts all
/// but `whole`.
Cuts cutParallelLoops(mlir::linalg::LinalgOp op, int whole = -1);

int64_t countCuts(const Cuts &cuts);

/// Between a linalg op's loops and its results.
Cuts getLoopCuts(mlir::linalg::LinalgOp op, const Cuts &results);
Cuts getResultCuts(mlir::linalg::LinalgOp op, const Cuts &loops);

/// What a tile of an op's results needs of a tensor operand. Nothing if that is
/// no such tile, or the op is not a linalg op, a reshape, a slice or a
/// concatenation.
std::optional<Cuts> followBack(mlir::OpOperand &operand, const Cuts &results);

/// The tile of its results that a tile of the operand is enough for, if there
/// is one.
std::optional<Cuts> followForward(mlir::OpOperand &operand, const Cuts &cuts);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_CUTS_H
