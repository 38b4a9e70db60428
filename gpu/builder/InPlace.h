// When a memref argument's new elements may be stored straight over its old.

#ifndef HEDDLE_GPU_BUILDER_INPLACE_H
#define HEDDLE_GPU_BUILDER_INPLACE_H

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace heddle {

/// On an argument: whether the caller wants it written. A tensor is not, even
/// once a script has bufferized it.
inline constexpr llvm::StringLiteral kInPlaceAttrName = "tile.in_place";

/// The tensors that a memref argument holds at the function's start and its
/// end.
struct Update {
  mlir::Value before, after;

  /// Whether `after` may be stored straight over `before`: only the ops that
  /// lead from one to the other read it, each at the element that it writes.
  bool isInPlace() const;
};

/// Whether the op's destination is needed by nothing but the op itself, and the
/// ops that compute its source.
bool isLastUse(mlir::tensor::InsertSliceOp op, llvm::ArrayRef<Update> updates);

/// Whether the op's source is computed from its destination.
bool readsDestination(mlir::tensor::InsertSliceOp op);

} // namespace heddle

#endif // HEDDLE_GPU_BUILDER_INPLACE_H
