// Turns formulas back into linalg ops, on one part of their loops.

#ifndef HEDDLE_TRANSFORMS_ONLINE_EMITTER_H
#define HEDDLE_TRANSFORMS_ONLINE_EMITTER_H

#include "transforms/online/Plan.h"

namespace heddle::online {

/// A tensor, and its indices: each is a loop, or 0.
struct Piece {
  mlir::Value tensor;
  Coordinates at;
};

class Emitter {
public:
  /// The ops cover `sizes` along each loop. Past the sum's own loops, the next
  /// is the K of a fused product, and the caller may add others after that.
  Emitter(mlir::ImplicitLocOpBuilder &b, Plan &plan,
          llvm::ArrayRef<mlir::OpFoldResult> extents);

  /// From now on, formulas read the value from there.
  void bind(mlir::Value formula, const Piece &piece) { bound[formula] = piece; }

  Piece emit(mlir::Value formula, const Coordinates &at);
  /// Combines `init` with the terms, along the loop that they have and it
  /// lacks.
  Piece fold(mlir::OperationName update, mlir::Value formula,
             const Piece &init);
  Piece fold(mlir::OperationName update, const Piece &terms, const Piece &init);
  /// A contraction with the body of `like`.
  Piece multiply(mlir::linalg::LinalgOp like, bool isSwapped, const Piece &lhs,
                 const Piece &rhs, const Piece &init);
  /// The part of the tensor that the ops cover.
  Piece fetch(const Read &read);

  /// A whole running value's elements, in the shape of the export.
  mlir::Value reshape(mlir::Value tensor, const Plan::Export &like);

  /// For each loop.
  llvm::SmallVector<mlir::OpFoldResult> offsets, sizes;
  /// The indices of a term, and of a running value.
  Coordinates full, narrow;
  /// Changes what is fetched, and the position along the folds' loop.
  std::function<Piece(Piece)> adaptPiece;
  std::function<mlir::Value(llvm::function_ref<mlir::Value(unsigned loop)>)>
      getPosition;
  /// The contractions that have been made for fused products.
  llvm::SmallVector<mlir::Operation *> products;

private:
  using BodyFn = llvm::function_ref<mlir::Value(
      mlir::ValueRange elements, llvm::ArrayRef<unsigned> loops)>;

  Piece createGeneric(llvm::ArrayRef<Piece> inputs, const Piece &init,
                      BodyFn body);
  Piece evaluate(mlir::Value formula, const llvm::SetVector<mlir::Value> &names,
                 const Piece &init, std::optional<mlir::OperationName> update);
  Piece createEmpty(const Coordinates &at, mlir::Type type);
  Read createView(const Read &read);
  Piece emitProduct(const Product &product, mlir::Location loc);
  bool isNarrow(mlir::Value formula) const;
  void findPieces(mlir::Value formula, bool hoistsNarrow,
                  llvm::SetVector<mlir::Value> &pieces,
                  llvm::DenseSet<mlir::Value> &seen);

  mlir::ImplicitLocOpBuilder &b;
  Plan &plan;
  Formulas &formulas;
  llvm::SmallVector<mlir::OpFoldResult> extents;
  llvm::DenseMap<mlir::Value, Piece> bound;
};

} // namespace heddle::online

#endif // HEDDLE_TRANSFORMS_ONLINE_EMITTER_H
