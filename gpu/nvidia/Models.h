// The parts of the back end. Each hardware feature has a file, and a model.

#ifndef HEDDLE_GPU_NVIDIA_MODELS_H
#define HEDDLE_GPU_NVIDIA_MODELS_H

#include "gpu/threads/ThreadBuilder.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace heddle::nvidia {

inline constexpr int64_t kWarpSize = 32;
inline constexpr int64_t kWarpgroupWarps = 4;
inline constexpr int64_t kWarpgroupSize = kWarpgroupWarps * kWarpSize;

void attachCpAsync(mlir::MLIRContext &context);
void attachMmaSync(mlir::MLIRContext &context);
void attachPlatform(mlir::MLIRContext &context);
void attachTcgen05(mlir::MLIRContext &context);
void attachTma(mlir::MLIRContext &context);
void attachWgmma(mlir::MLIRContext &context);

/// Waits for every thread of the cluster, or of the block if there is none.
void synchronizeCluster(tile::ThreadBuilder &b);

/// Orders the thread's earlier accesses to shared memory before those that TMA
/// and the matrix units make later.
void fenceAsyncProxy(tile::ThreadBuilder &b);

/// Builds what one elected thread of a warp does. ptxas can see that it is
/// alone.
void inOneThread(tile::ThreadBuilder &b, mlir::Value isWarp,
                 llvm::function_ref<void()> body);

/// Replaces a write with `stmatrix`, if its layout is that instruction's.
void tryStmatrix(tile::StoreOp op);

/// Replaces approximate ops, and conversions of fp8, with their instructions.
void lowerFloatOps(mlir::LLVM::LLVMFuncOp function);

mlir::FailureOr<GeneratedCode>
generatePtx(mlir::ModuleOp threads, const Target &target, CodeLevel level);

} // namespace heddle::nvidia

#endif // HEDDLE_GPU_NVIDIA_MODELS_H
