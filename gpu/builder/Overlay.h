// Slices that no view can follow, as elementwise linalg ops.
//
// Each element of an `insert_slice` asks whether it lies in the piece, and if
// so fetches it. So the op needs no kernel of its own, and fuses like any other
// producer.

#ifndef HEDDLE_GPU_BUILDER_OVERLAY_H
#define HEDDLE_GPU_BUILDER_OVERLAY_H

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace heddle {

/// Each returns a tensor that equals the op's result, though its type may have
/// more or fewer static sizes.
/// Unless the slice `isGuarded` at launch, the kernel stops if it is out of
/// range.
mlir::Value overlay(mlir::OpBuilder &b, mlir::tensor::InsertSliceOp op,
                    bool isGuarded);

/// The same for a slice whose strides only the kernel knows.
mlir::Value gather(mlir::OpBuilder &b, mlir::tensor::ExtractSliceOp op);

/// Stops the kernel, with a fault that the caller sees, unless
/// `0 <= index < limit`.
void requireBelow(mlir::OpBuilder &b, mlir::Location loc, mlir::Value index,
                  mlir::Value limit);

} // namespace heddle

#endif // HEDDLE_GPU_BUILDER_OVERLAY_H
