// The two kinds of kernel that compute a tensor into its storage.

#ifndef HEDDLE_GPU_BUILD_KERNELS_H
#define HEDDLE_GPU_BUILD_KERNELS_H

#include "gpu/build/Program.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle {

/// A block for each iteration of the loop that `tile_to_blocks` made.
mlir::LogicalResult buildGridKernel(Program &program, mlir::scf::ForallOp grid,
                                    const Storage &storage);

/// For what no schedule has tiled: each thread computes a few elements by
/// itself. With `isStored`, a tensor that is no elementwise op's result is
/// copied from where it lies.
mlir::LogicalResult buildPlainKernel(Program &program, mlir::Value tensor,
                                     const Storage &storage,
                                     bool isStored = true);

} // namespace heddle

#endif // HEDDLE_GPU_BUILD_KERNELS_H
