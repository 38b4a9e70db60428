// The sizes of a function's tensors, as launch expressions (gpu/ir/Launch.h).
//
// The dynamic dimensions of the arguments are the symbols s1, s2 and so on, in
// order. Every other size follows from them.

#ifndef HEDDLE_GPU_BUILD_SIZES_H
#define HEDDLE_GPU_BUILD_SIZES_H

#include "gpu/ir/Launch.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle {

class Sizes {
public:
  /// For each symbol, a number that it is known to be a multiple of.
  using Multiples = std::map<unsigned, int64_t>;

  /// Fails, with a diagnostic, if a size depends on the tensors' contents.
  static mlir::FailureOr<Sizes> infer(mlir::func::FuncOp function,
                                      const Multiples &multiples = {});

  /// Known for every tensor outside loops. Elsewhere a size may be null.
  llvm::SmallVector<mlir::AffineExpr> getShape(mlir::Value shaped) const;
  /// Null unless the index is known at launch.
  mlir::AffineExpr getIndex(mlir::OpFoldResult index) const;

private:
  void inferIndex(mlir::Operation *op);
  llvm::SmallVector<mlir::AffineExpr> inferShape(mlir::OpResult result) const;

  mlir::MLIRContext *context = nullptr;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::AffineExpr>> shapes;
  llvm::DenseMap<mlir::Value, mlir::AffineExpr> indices;
};

} // namespace heddle

#endif // HEDDLE_GPU_BUILD_SIZES_H
