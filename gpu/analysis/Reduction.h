// Recognizes a reduction whose order is free, by its body.
//
// Each result is either *combined*, as `sum = sum + f(x)` or `most = max(most,
// f(x))`, or *selected* along with the best of a key, as an argmax's position
// is:
//
//     %better = cmpf ogt, %key, %best
//     yield maximumf(%key, %best), select(%better, %position, %where)
//
// The order of the elements still decides ties there, and where a NaN stops the
// search. So whoever reorders a selection must keep track of positions.

#ifndef HEDDLE_GPU_ANALYSIS_REDUCTION_H
#define HEDDLE_GPU_ANALYSIS_REDUCTION_H

#include "gpu/Refusal.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace heddle {

struct Reduction {
  struct Result {
    /// What an element contributes. No accumulator leads to it.
    mlir::Value term;
    /// An op of two operands, or an `arith.select`.
    mlir::Operation *update;

    bool isSelected() const { return llvm::isa<mlir::arith::SelectOp>(update); }
    /// What changes no other value when it is combined.
    mlir::TypedAttr getNeutral() const;
  };

  /// The op as such a reduction, or why its order is fixed.
  static llvm::Expected<Reduction> analyze(mlir::linalg::LinalgOp op);

  /// Each result's next value. A selected one is from `rhs` where that `wins`.
  llvm::SmallVector<mlir::Value> update(mlir::OpBuilder &b,
                                        mlir::ValueRange lhs,
                                        mlir::ValueRange rhs,
                                        mlir::Value wins = {}) const;

  /// The rest is for an op that selects.
  mlir::Value getKey() const { return results[best].term; }
  /// Whether the body would take the candidate in place of the incumbent.
  mlir::Value isBetter(mlir::OpBuilder &b, mlir::Value candidate,
                       mlir::Value incumbent) const;
  /// A key that beats no other.
  mlir::TypedAttr getWorstKey() const;

  llvm::SmallVector<Result> results;
  /// Null if no result is selected.
  mlir::Operation *comparison = nullptr;
  /// The result that holds the best key.
  unsigned best = 0;
  bool seeksLargest = false, isUnsigned = false, prefersLater = false,
       stopsAtNaN = false;
};

/// The input that has the most of the op's loops. Null if it has none.
mlir::OpOperand *getMainInput(mlir::linalg::LinalgOp op);

/// Whether that input's last dimension is reduced, sizes of 1 aside.
bool reducesRows(mlir::linalg::LinalgOp op);

} // namespace heddle

#endif // HEDDLE_GPU_ANALYSIS_REDUCTION_H
