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

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_SPLITK_H
