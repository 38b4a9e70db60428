// Arithmetic on the indices of tensors, for following an element through
// reshapes.
//
// The normal form is a sum of positions and quotients, each with a coefficient
// that is known at launch. A remainder is written with its quotient, so that a
// dimension which is split and joined again cancels as any other terms do:
//
//     q * 56 + x mod 56  =  q * 56 + x - q * 56,  where q = x floordiv 56

#ifndef HEDDLE_GPU_ANALYSIS_INDEXALGEBRA_H
#define HEDDLE_GPU_ANALYSIS_INDEXALGEBRA_H

#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"

namespace heddle {

using Coordinates = llvm::SmallVector<mlir::AffineExpr>;

class IndexAlgebra {
public:
  virtual ~IndexAlgebra() = default;

  /// A normal form, in which what was split and joined again has cancelled.
  mlir::AffineExpr simplify(mlir::AffineExpr expr) const;
  /// Whether `0 <= expr < limit` at every point of the problem, whatever the
  /// data.
  bool isSurelyBelow(mlir::AffineExpr expr, mlir::AffineExpr limit) const;

  /// The indices of the element that is `index` in a row-major order, and back.
  Coordinates split(mlir::AffineExpr index,
                    llvm::ArrayRef<mlir::AffineExpr> shape) const;
  mlir::AffineExpr join(llvm::ArrayRef<mlir::AffineExpr> at,
                        llvm::ArrayRef<mlir::AffineExpr> shape) const;

  /// The same for each group of a reshape. `shape` is the one with more
  /// dimensions, and has null for a size that is not known.
  Coordinates splitGroups(llvm::ArrayRef<mlir::AffineExpr> at,
                          llvm::ArrayRef<mlir::ReassociationIndices> groups,
                          llvm::ArrayRef<mlir::AffineExpr> shape,
                          mlir::MLIRContext *context) const;
  Coordinates joinGroups(llvm::ArrayRef<mlir::AffineExpr> at,
                         llvm::ArrayRef<mlir::ReassociationIndices> groups,
                         llvm::ArrayRef<mlir::AffineExpr> shape) const;

private:
  /// What the affine dimension of that number is always below, or null.
  virtual mlir::AffineExpr getExtent(unsigned position) const = 0;

  /// Null unless the expression rises with every position, from 0 or more.
  mlir::AffineExpr findLargest(mlir::AffineExpr expr) const;
  mlir::AffineExpr divide(mlir::AffineExpr dividend,
                          mlir::AffineExpr divisor) const;
};

/// Whether all sizes are known that the indices of a group depend on.
bool canRegroup(llvm::ArrayRef<mlir::ReassociationIndices> groups,
                llvm::ArrayRef<mlir::AffineExpr> shape);

} // namespace heddle

#endif // HEDDLE_GPU_ANALYSIS_INDEXALGEBRA_H
