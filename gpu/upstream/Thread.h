// One thread of a launch, whose index arithmetic is folded to find where it
// writes. Each loop is in its first iteration.

#ifndef HEDDLE_GPU_UPSTREAM_THREAD_H
#define HEDDLE_GPU_UPSTREAM_THREAD_H

#include "gpu/upstream/Buffers.h"

namespace heddle::launch {

using Dim3 = std::array<int64_t, 3>;

inline std::array<mlir::Value, 3> toArray(mlir::gpu::KernelDim3 values) {
  return {values.x, values.y, values.z};
}

/// 0 where a size is not a constant.
Dim3 getSizes(mlir::gpu::KernelDim3 values);

class Thread {
public:
  Thread(mlir::gpu::LaunchOp launch, Dim3 block, Dim3 thread, int64_t lane);

  /// Where the thread writes. Nothing if it does not, or if that is unknown.
  std::optional<std::vector<int64_t>> locate(const Write &write);

private:
  mlir::Attribute evaluate(mlir::OpFoldResult value);
  mlir::Attribute compute(mlir::Value value);
  /// `otherwise` stands for a value that is unknown, but the same for all.
  std::optional<int64_t> getNumber(mlir::OpFoldResult value, int64_t otherwise);
  bool reaches(mlir::Operation *op);

  mlir::Builder b;
  llvm::DenseMap<mlir::Value, mlir::Attribute> values;
  mlir::gpu::LaunchOp launch;
  int64_t lane;
};

} // namespace heddle::launch

#endif // HEDDLE_GPU_UPSTREAM_THREAD_H
