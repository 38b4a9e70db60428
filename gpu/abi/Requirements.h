// What a function needs of its arguments' sizes: that the operands of each op
// agree, that each slice is in range, that no size is negative and no divisor
// 0, and whatever it asserts. What cannot be proved, the launcher checks.

#ifndef HEDDLE_GPU_ABI_REQUIREMENTS_H
#define HEDDLE_GPU_ABI_REQUIREMENTS_H

#include "gpu/analysis/Sizes.h"

namespace heddle {

class Requirements {
public:
  struct Guard {
    /// 1 or 0.
    mlir::AffineExpr condition;
    mlir::Location loc;
    /// What it asks for, as a clause.
    std::string reason;
  };

  explicit Requirements(Sizes &sizes)
      : sizes(sizes), algebra(sizes.getAlgebra()) {}

  /// Fails, with a diagnostic, if no launch could meet one or could check it.
  mlir::LogicalResult collect(mlir::func::FuncOp function);

  /// An argument's size that must equal a constant or an earlier size has no
  /// guard. It is replaced by that, so the launcher refuses a shape that
  /// differs.
  mlir::AffineExpr resolve(mlir::AffineExpr expr);
  /// The others, in the payload's order.
  llvm::ArrayRef<Guard> getGuards() const { return guards; }

private:
  /// Each of these speaks of `current`, and ignores a null expression.
  void require(mlir::AffineExpr condition, const llvm::Twine &reason);
  void requireEqual(mlir::AffineExpr lhs, mlir::AffineExpr rhs);
  void requireEqual(llvm::ArrayRef<mlir::AffineExpr> lhs,
                    llvm::ArrayRef<mlir::AffineExpr> rhs);
  void requireSlice(mlir::Value whole, mlir::OffsetSizeAndStrideOpInterface op);
  void requireElement(mlir::Value whole, mlir::ValueRange indices);
  void requireOperands(mlir::linalg::LinalgOp op);
  mlir::LogicalResult add(mlir::Operation *op);

  Sizes &sizes;
  SizeAlgebra &algebra;
  mlir::Operation *current = nullptr;
  llvm::DenseMap<mlir::AffineExpr, mlir::AffineExpr> replacements;
  llvm::SmallVector<Guard> guards;
};

} // namespace heddle

#endif // HEDDLE_GPU_ABI_REQUIREMENTS_H
