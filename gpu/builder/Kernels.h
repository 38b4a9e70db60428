// The two kinds of kernel that compute a tensor into its storage.

#ifndef HEDDLE_GPU_BUILDER_KERNELS_H
#define HEDDLE_GPU_BUILDER_KERNELS_H

#include "gpu/builder/Program.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle {

/// A block for each iteration of the loop that `tile_to_blocks` made.
mlir::LogicalResult buildGridKernel(Program &program, mlir::scf::ForallOp grid,
                                    const Storage &storage);

/// Where a tensor's elements come from: where it lies, the op that defines it,
/// or whichever a kernel that reads it would use.
enum class Source { Storage, Op, Either };

/// An offset that only the kernel knows. It stores `offset * stride` elements
/// further on, and stops unless `0 <= offset < count`.
struct Shift {
  mlir::Value offset;
  mlir::AffineExpr count, stride;
};

/// For what no schedule has tiled: each thread computes a few elements by
/// itself.
mlir::LogicalResult buildPlainKernel(Program &program, mlir::Value tensor,
                                     const Storage &storage, Source source,
                                     llvm::ArrayRef<Shift> shifts = {});

} // namespace heddle

#endif // HEDDLE_GPU_BUILDER_KERNELS_H
