// A script of upstream's steps alone ends in buffers and `gpu.launch`, and has
// already said what each thread does. Its launches become `tile.kernel`s that
// hold no tile, and so share the ABI and all that follows with Heddle's own.

#ifndef HEDDLE_GPU_UPSTREAM_PASSES_H
#define HEDDLE_GPU_UPSTREAM_PASSES_H

#include "gpu/Target.h"
#include "runtime/bundle/Manifest.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace heddle::launch {

bool hasLaunch(mlir::ModuleOp payload);

/// Gives each argument its `kInPlaceAttrName`. Without this, a launch writes
/// arguments only in a function that has no results. Fails if the script has
/// changed the ABI.
mlir::LogicalResult applySignature(mlir::ModuleOp payload,
                                   const runtime::Manifest &manifest);

/// Does all of the following, if the payload has a launch.
mlir::LogicalResult lowerLaunches(mlir::ModuleOp payload, const Target &target);

/// Afterwards every argument is a memref or a scalar, no input is written, and
/// each result is an allocation of its own.
mlir::LogicalResult separateBuffers(mlir::func::FuncOp function);

/// Puts each op that is left between the launches into a launch of its own.
mlir::LogicalResult launchHostOps(mlir::func::FuncOp function);

mlir::LogicalResult checkLimits(mlir::gpu::LaunchOp launch,
                                const Target &target);
/// Refuses a barrier that only some threads reach, and a write that several
/// repeat, unless it is enough to leave that to one of them.
mlir::LogicalResult checkThreads(mlir::gpu::LaunchOp launch,
                                 const Target &target);

/// Replaces the function with a kernel for each launch.
mlir::LogicalResult outlineKernels(mlir::func::FuncOp function);

} // namespace heddle::launch

#endif // HEDDLE_GPU_UPSTREAM_PASSES_H
