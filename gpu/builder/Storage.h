// Where a whole tensor lies in global memory.

#ifndef HEDDLE_GPU_BUILDER_STORAGE_H
#define HEDDLE_GPU_BUILDER_STORAGE_H

#include "gpu/analysis/Sizes.h"

namespace heddle {

/// All are launch expressions, and count elements.
struct Storage {
  /// Row-major, unless `order` lists the dimensions from the outermost inwards.
  /// The innermost is padded to a multiple of `pitchMultiple`.
  static Storage getDense(int64_t buffer, mlir::Type elementType,
                          llvm::ArrayRef<mlir::AffineExpr> sizes,
                          llvm::ArrayRef<unsigned> order = {},
                          int64_t pitchMultiple = 1);

  /// Of an argument or a result.
  static Storage getExternal(int64_t buffer, mlir::Value value,
                             const Sizes &sizes);

  /// Where an element of the tensor is among `sizes`.
  llvm::SmallVector<mlir::AffineExpr>
  locate(llvm::ArrayRef<mlir::AffineExpr> at) const;
  /// How far such a place is from `offset`.
  mlir::AffineExpr getDistance(llvm::ArrayRef<mlir::AffineExpr> place) const;

  int64_t buffer;
  mlir::Type elementType;
  mlir::AffineExpr offset;
  llvm::SmallVector<mlir::AffineExpr> sizes, strides;
  /// Of the whole buffer, if it is dense.
  mlir::AffineExpr span;
  /// From the tensor's indices to those of `sizes`, where the tensor lies
  /// rearranged.
  mlir::AffineMap arrangement = {};
};

} // namespace heddle

#endif // HEDDLE_GPU_BUILDER_STORAGE_H
