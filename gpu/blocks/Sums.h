// For the passes that compute a sum in parts, and add those up.

#ifndef HEDDLE_GPU_BLOCKS_SUMS_H
#define HEDDLE_GPU_BLOCKS_SUMS_H

#include "gpu/ir/Tile.h"

namespace heddle::tile {

inline mlir::Value createZeros(mlir::ImplicitLocOpBuilder &b, mlir::Type tile) {
  auto body = [&](mlir::ValueRange, mlir::ValueRange) {
    mlir::Value zero = mlir::arith::ConstantOp::create(
        b, b.getZeroAttr(mlir::getElementTypeOrSelf(tile)));
    return llvm::SmallVector<mlir::Value>{zero};
  };
  return MapOp::create(b, tile, mlir::ValueRange(), body).getResult(0);
}

/// Of two register tiles of floats, or of integers.
inline mlir::Value createSum(mlir::ImplicitLocOpBuilder &b, mlir::Value lhs,
                             mlir::Value rhs) {
  auto body = [&](mlir::ValueRange,
                  mlir::ValueRange x) -> llvm::SmallVector<mlir::Value> {
    if (llvm::isa<mlir::FloatType>(x[0].getType()))
      return {mlir::arith::AddFOp::create(b, x[0], x[1])};
    return {mlir::arith::AddIOp::create(b, x[0], x[1])};
  };
  return MapOp::create(b, lhs.getType(), mlir::ValueRange{lhs, rhs}, body)
      .getResult(0);
}

} // namespace heddle::tile

#endif // HEDDLE_GPU_BLOCKS_SUMS_H
