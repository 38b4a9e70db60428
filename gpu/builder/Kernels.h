// The two kinds of kernel that compute a tensor into its storage.

#ifndef HEDDLE_GPU_BUILDER_KERNELS_H
#define HEDDLE_GPU_BUILDER_KERNELS_H

#include "gpu/builder/Program.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle {

/// A tensor that a kernel stores.
struct Output {
  mlir::Value tensor;
  Storage storage;
  /// If the tensor goes into a slice of the storage: the op that says which.
  mlir::tensor::InsertSliceOp slice = {};
};

/// A block for each iteration of the loop. The outputs are some of its results.
mlir::LogicalResult buildGridKernel(Program &program, mlir::scf::ForallOp grid,
                                    llvm::ArrayRef<Output> outputs);

/// Where a tensor's elements come from: where it lies, the op that defines it,
/// or whichever a kernel that reads it would use.
enum class Source { Storage, Op, Either };

/// For what no schedule has tiled. The outputs have one shape.
mlir::LogicalResult buildPlainKernel(Program &program,
                                     llvm::ArrayRef<Output> outputs,
                                     Source source);

} // namespace heddle

#endif // HEDDLE_GPU_BUILDER_KERNELS_H
