// The results of a linalg op, straight from its indexing maps and its body.
//
// An element of a result fixes the loops that the result's map names. The other
// loops, if there are any, reduce. A reduction that adds is bounded for any
// order (Sum.h); any other runs in the order of its loops.

#ifndef HEDDLE_VERIFY_REFERENCE_STRUCTUREDOP_H
#define HEDDLE_VERIFY_REFERENCE_STRUCTUREDOP_H

#include "verify/reference/Formula.h"
#include "verify/reference/Sum.h"

namespace heddle::reference {

/// In multiply-adds of a contraction.
struct Work {
  /// What it costs to interpret a body once.
  static constexpr double kBody = 64;

  /// For every element of every op so far.
  double whole = 0;
  /// The part of `whole` that is multiply-adds.
  double products = 0;
  /// For the elements that were asked for.
  double done = 0;
};

/// Throws `runtime::Error` if the operands' sizes disagree.
Point getLoopSizes(mlir::linalg::LinalgOp op, Lookup lookup);

/// Fails with a diagnostic if the op cannot be evaluated.
mlir::LogicalResult verifyStructuredOp(mlir::linalg::LinalgOp op);

/// The new contents of each init operand. `work` must outlive them. Throws
/// `runtime::Error` if the operands' sizes disagree.
llvm::SmallVector<LazyTensor> evaluateStructuredOp(mlir::linalg::LinalgOp op,
                                                   Lookup lookup,
                                                   Precision precision,
                                                   Work &work);

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_STRUCTUREDOP_H
