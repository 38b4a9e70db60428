// Follows an element through the ops that only move it, on static shapes.

#ifndef HEDDLE_TRANSFORMS_ONLINE_INDICES_H
#define HEDDLE_TRANSFORMS_ONLINE_INDICES_H

#include "transforms/online/Formulas.h"

namespace heddle::online {

class Indices : public IndexAlgebra {
public:
  /// The affine dimensions are loops with these extents, which may be dynamic.
  Indices(mlir::MLIRContext *context, llvm::ArrayRef<int64_t> extents)
      : context(context), extents(extents) {}

  /// In normal form, and 0 along each dimension of size 1.
  Read normalize(Read element) const;
  /// The same element of the tensor that a reshape, a transpose or a broadcast
  /// has moved. Nothing for other ops, and where an index would depend on a
  /// dynamic size.
  std::optional<Read> stepBack(const Read &element) const;
  Read traceBack(Read element) const;
  /// Where an element of a reshape's source goes.
  std::optional<Coordinates> stepForward(mlir::Operation *reshape,
                                         const Coordinates &at) const;

  /// A linalg op's loop indices at an element of one of its operands. Null for
  /// those that the operand does not have. Nothing if it computes its indices.
  std::optional<Coordinates> getLoops(mlir::OpOperand &operand,
                                      const Coordinates &at) const;
  Read getOperand(mlir::OpOperand &operand, const Coordinates &loops) const;

  /// Whether going through the loops of `order` goes through all of the
  /// element's tensor, in the order in which it lies.
  bool isRowMajor(const Read &element, const Coordinates &order) const;

  mlir::MLIRContext *const context;
  const llvm::SmallVector<int64_t> extents;

private:
  mlir::AffineExpr getExtent(unsigned loop) const override;
  Coordinates getShape(mlir::Value tensor) const;
  /// From the side of a reshape that has fewer dimensions, or to it.
  std::optional<Coordinates> regroup(mlir::Operation *reshape,
                                     const Coordinates &at, bool splits) const;
};

} // namespace heddle::online

#endif // HEDDLE_TRANSFORMS_ONLINE_INDICES_H
