// Takes a scalar out of a linalg op's body, into an op of its own.

#ifndef HEDDLE_TRANSFORMS_QUANTIZED_BODYSLICE_H
#define HEDDLE_TRANSFORMS_QUANTIZED_BODYSLICE_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace heddle {

/// What one scalar of the body is computed from.
struct BodySlice {
  BodySlice(mlir::linalg::LinalgOp op, mlir::Value scalar);

  /// Whether it needs only inputs, and by no other maps than permutations.
  bool isElementwise() const;
  /// A tensor of the scalar's values, with a dimension for each of `order`.
  /// Those are loops of the op, and include all of `loops`.
  mlir::Value compute(mlir::ImplicitLocOpBuilder &b,
                      llvm::ArrayRef<unsigned> order) const;

  mutable mlir::linalg::LinalgOp op;
  mlir::Value scalar;
  llvm::SetVector<mlir::Operation *> ops;
  llvm::SmallVector<mlir::OpOperand *> operands;
  /// Those that the scalar changes along.
  llvm::SmallBitVector loops;
};

/// An empty tensor with the sizes of those of the op's loops.
mlir::Value createEmptyAlong(mlir::ImplicitLocOpBuilder &b,
                             mlir::linalg::LinalgOp op,
                             llvm::ArrayRef<unsigned> loops,
                             mlir::Type element);

/// What a reduction of one result adds to it in each turn. Null if its body
/// does anything else with the sum, or has side effects.
mlir::Value findTerm(mlir::linalg::LinalgOp op);

/// Erases the op if nothing needs it, and then those that only it needed.
void eraseIfDead(mlir::RewriterBase &rewriter, mlir::Operation *op,
                 llvm::DenseSet<mlir::Operation *> &erased);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_QUANTIZED_BODYSLICE_H
