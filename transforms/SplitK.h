// What `transform.heddle.split_k` can take.

#ifndef HEDDLE_TRANSFORMS_SPLITK_H
#define HEDDLE_TRANSFORMS_SPLITK_H

#include "gpu/Refusal.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace heddle {

/// Whether the op can be cut into that many parts.
llvm::Error checkCanSplit(mlir::Operation *op, int64_t parts);

/// The reduced loop that is cut.
unsigned getSplitLoop(mlir::linalg::LinalgOp op);

/// So few parts of a row are added by each kernel that needs their sum.
inline constexpr int64_t kMostRepeatedParts = 64;

struct Split {
  unsigned loop;
  int64_t parts;
  /// Of the loop, of each part, and of what pads the last.
  mlir::OpFoldResult whole, length, padding;
  /// Where the parts are among the dimensions of their results.
  unsigned dim;
};

/// Whether that many parts need no padding.
bool dividesEvenly(mlir::linalg::LinalgOp op, int64_t parts);

/// A short loop may get fewer parts.
Split planSplit(mlir::ImplicitLocOpBuilder &b, mlir::linalg::LinalgOp op,
                int64_t parts);

/// The input with two dimensions in place of `dim`: a part, and a place in it.
mlir::Value splitInput(mlir::ImplicitLocOpBuilder &b, mlir::Value input,
                       unsigned dim, const Split &split);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_SPLITK_H
