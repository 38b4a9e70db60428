// What `transform.heddle.flatten` does to one op.

#ifndef HEDDLE_TRANSFORMS_FLATTEN_H
#define HEDDLE_TRANSFORMS_FLATTEN_H

#include "mlir/IR/PatternMatch.h"

namespace heddle {

/// Returns the ops that stand for it: itself, if there is nothing to do. The
/// other ops that it replaces go into `erased`. If it is to share an online
/// loop with another product, `scores` is the operand that lies between them.
llvm::SmallVector<mlir::Operation *>
flatten(mlir::RewriterBase &rewriter, mlir::Operation *op,
        llvm::DenseSet<mlir::Operation *> &erased, int scores = -1);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_FLATTEN_H
