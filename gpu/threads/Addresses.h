// Addresses that take divisions, in a form that leaves a loop little to do.
//
// In a convolution's address, one part depends on the row, which is a pixel,
// and another on the column, which is a tap and a channel. Each is computed by
// itself, so that LLVM lifts the first out of the K loop, and a thread's rows
// share the second. No division is left in the loop: one by a launch value
// becomes a multiplication by its reciprocal, as LLVM makes one by a constant.

#ifndef HEDDLE_GPU_THREADS_ADDRESSES_H
#define HEDDLE_GPU_THREADS_ADDRESSES_H

#include "gpu/threads/ThreadBuilder.h"

namespace heddle::tile {

/// A function of a position in a view. It may be anything where that is
/// negative.
mlir::Value evaluateSeparately(ThreadBuilder &b, mlir::AffineExpr expr,
                               mlir::ValueRange position);

/// Of a thread's own variables (LLVM's AMDGPU guide, "Address Spaces").
inline mlir::Type getStackPointerType(ThreadBuilder &b) {
  return b.getType<mlir::LLVM::LLVMPointerType>(
      b.getTarget().vendor == Vendor::AMD ? 5 : 0);
}

} // namespace heddle::tile

#endif // HEDDLE_GPU_THREADS_ADDRESSES_H
