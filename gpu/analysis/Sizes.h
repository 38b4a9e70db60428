// The sizes of a function's tensors, as launch expressions (gpu/ir/Launch.h).
//
// The dynamic numbers in the arguments' types are the symbols s1, s2 and so on,
// in the order of `listUnknowns`. Every other size follows from them, if need
// be through derived symbols (SizeAlgebra.h).

#ifndef HEDDLE_GPU_ANALYSIS_SIZES_H
#define HEDDLE_GPU_ANALYSIS_SIZES_H

#include "gpu/analysis/SizeAlgebra.h"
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

/// Whether the op is in a function's body, or in branches of `scf.if`s that
/// are. It then runs once for each launch, or not at all.
bool isAtTopLevel(mlir::Operation *op);

/// What the op computes, given an expression for each of its operands.
mlir::AffineExpr substitute(mlir::affine::AffineApplyOp op,
                            llvm::ArrayRef<mlir::AffineExpr> operands);

class Sizes {
public:
  /// For each symbol, a number that it is known to be a multiple of.
  using Multiples = std::map<unsigned, int64_t>;

  /// Leaves null what depends on the tensors' contents.
  explicit Sizes(mlir::func::FuncOp function, const Multiples &multiples = {});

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
  /// Null unless the integer is known at launch. An i1 is 1 or 0.
  mlir::AffineExpr getIndex(mlir::OpFoldResult index) const;
  /// What a `tensor.dim` or a `memref.dim` gives. Null for any other op.
  mlir::AffineExpr getDim(mlir::Operation *op) const;
  /// 1 unless the op is in a branch that the launch's sizes rule out.
  mlir::AffineExpr isReached(mlir::Operation *op);

  SizeAlgebra &getAlgebra() { return algebra; }
  const SizeAlgebra &getAlgebra() const { return algebra; }

private:
  void inferAll(mlir::Block &block);
  mlir::AffineExpr inferIndex(mlir::OpResult result);
  llvm::SmallVector<mlir::AffineExpr> inferShape(mlir::OpResult result);

  mlir::MLIRContext *context;
  SizeAlgebra algebra;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::AffineExpr>> shapes,
      layouts;
  llvm::DenseMap<mlir::Value, mlir::AffineExpr> indices;
};

} // namespace heddle

#endif // HEDDLE_GPU_ANALYSIS_SIZES_H
