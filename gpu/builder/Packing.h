// Elements of i4, i2 and f4E2M1FN share bytes in a function's arguments,
// constants and results: in row-major order, low bits first. Tile IR does not
// know of that, so the function is made to say it. A tensor<3x5xi4> is 8 bytes,
// and what read it reads a `linalg.generic` with this body instead:
//
//     %position = affine.apply (i, j) -> ((i * 5 + j) floordiv 2)
//     %shift    = affine.apply (i, j) -> ((i * 5 + j) mod 2 * 4)
//     %byte     = tensor.extract %bytes[%position] : tensor<8xi8>
//     %low      = arith.shrui %byte, (arith.index_cast %shift)
//     %element  = arith.trunci %low : i8 to i4
//
// Where rows fill their bytes, those keep the rows: a tensor<3x6xi4> is a
// tensor<3x3xi8>, whose tiles have strides.
//
// A result's bytes come from a generic that reads the elements of each. Between
// kernels, an element has a byte to itself.

#ifndef HEDDLE_GPU_BUILDER_PACKING_H
#define HEDDLE_GPU_BUILDER_PACKING_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle {

/// How many elements of the type share a byte. For all other types it is 1.
int64_t getPacking(mlir::Type shapedOrElement);

/// Rewrites a function that has been raised to tensors, and whose indices have
/// their assertions. Its type stays, since its sizes are the launch's symbols:
/// an argument's bytes are an `unrealized_conversion_cast` of it and of their
/// sizes.
mlir::LogicalResult exposePacking(mlir::func::FuncOp function);

/// The argument whose bytes these are, or null.
mlir::BlockArgument getPackedArgument(mlir::Value bytes);

/// The bytes that a tensor is unpacked from, or null.
mlir::Value getPackedBytes(mlir::Value tensor);

/// The position of an element's byte, and how many bits of that lie below it.
std::pair<llvm::SmallVector<mlir::AffineExpr>, mlir::AffineExpr>
locatePacked(llvm::ArrayRef<mlir::AffineExpr> at,
             llvm::ArrayRef<mlir::AffineExpr> shape, mlir::Type tensor);

/// `shift` is an index.
mlir::Value takeFromByte(mlir::OpBuilder &b, mlir::Location loc,
                         mlir::Value byte, mlir::Value shift,
                         mlir::Type element);

} // namespace heddle

#endif // HEDDLE_GPU_BUILDER_PACKING_H
