// Where a memref points, and who writes there.

#ifndef HEDDLE_GPU_UPSTREAM_BUFFERS_H
#define HEDDLE_GPU_UPSTREAM_BUFFERS_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace heddle::launch {

/// The memref, the one that it is a view of, and so on. The last is its root:
/// an argument, an allocation or a global.
llvm::SmallVector<mlir::Value> getViews(mlir::Value memref);
inline mlir::Value getRoot(mlir::Value memref) {
  return getViews(memref).back();
}

struct Write {
  /// The indices and the offsets of views that say where it writes.
  llvm::SmallVector<mlir::Value> getCoordinates() const;

  mlir::Operation *op;
  mlir::Value memref;
};

llvm::SmallVector<Write> getWrites(mlir::Operation *within);

enum class Memory { Global, Shared, Private };

/// An allocation in a launch that names no memory is each thread's own, unless
/// the threads divide it between them, or some write it for the others.
Memory getMemory(mlir::Value root);

/// Whether the value may differ between the threads of a block, or at all.
bool dependsOnThread(mlir::Value value);
bool dependsOnThreadOrBlock(mlir::Value value);

/// The roots in shared memory that the launch uses, and where each starts.
struct SharedPlan {
  static constexpr int64_t kAlignment = 128;

  /// Fails, with a diagnostic, if a size is not a constant.
  static mlir::FailureOr<SharedPlan> make(mlir::gpu::LaunchOp launch);

  llvm::MapVector<mlir::Value, int64_t> offsets;
  int64_t bytes = 0;
};

/// Of a root. Fails, with a diagnostic, unless it is dense and static.
mlir::FailureOr<int64_t> countBytes(mlir::Value root);

} // namespace heddle::launch

#endif // HEDDLE_GPU_UPSTREAM_BUFFERS_H
