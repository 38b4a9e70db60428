// The sizes of a function's tensors, as launch expressions (gpu/ir/Launch.h).
//
// The dynamic numbers in the arguments' types are the symbols s1, s2 and so on,
// in the order of `listUnknowns`. Every other size follows from them.

#ifndef HEDDLE_GPU_SCHEDULED_SIZES_H
#define HEDDLE_GPU_SCHEDULED_SIZES_H

#include "gpu/ir/Launch.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace heddle {

/// A number that an argument's type leaves open.
struct Unknown {
  enum class Kind { Size, Stride, Offset };

  unsigned argument;
  Kind kind;
  unsigned dim;
};

llvm::SmallVector<Unknown> listUnknowns(mlir::func::FuncOp function);

/// What the op computes, given an expression for each of its operands.
mlir::AffineExpr substitute(mlir::affine::AffineApplyOp op,
                            llvm::ArrayRef<mlir::AffineExpr> operands);

class Sizes {
public:
  /// For each symbol, a number that it is known to be a multiple of.
  using Multiples = std::map<unsigned, int64_t>;

  /// Fails, with a diagnostic, if a size depends on the tensors' contents.
  static mlir::FailureOr<Sizes> infer(mlir::func::FuncOp function,
                                      const Multiples &multiples = {});

  /// Nothing, and no diagnostic, where `infer` would fail.
  static std::optional<Sizes> tryToInfer(mlir::func::FuncOp function);

  /// Known for every tensor outside loops. Elsewhere a size may be null.
  llvm::SmallVector<mlir::AffineExpr> getShape(mlir::Value shaped) const;
  /// A memref argument's strides and then its offset, or nothing if it is
  /// dense.
  llvm::ArrayRef<mlir::AffineExpr> getLayout(mlir::Value argument) const;
  /// The sizes of the operands' dimensions that a loop of `op` runs along.
  llvm::SmallVector<mlir::AffineExpr> getExtents(mlir::linalg::LinalgOp op,
                                                 unsigned loop) const;
  /// Null unless the index is known at launch.
  mlir::AffineExpr getIndex(mlir::OpFoldResult index) const;

private:
  void inferIndex(mlir::Operation *op);
  llvm::SmallVector<mlir::AffineExpr> inferShape(mlir::OpResult result) const;

  mlir::MLIRContext *context = nullptr;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::AffineExpr>> shapes,
      layouts;
  llvm::DenseMap<mlir::Value, mlir::AffineExpr> indices;
};

} // namespace heddle

#endif // HEDDLE_GPU_SCHEDULED_SIZES_H
