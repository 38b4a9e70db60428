// The parts of the back end.

#ifndef HEDDLE_GPU_AMD_MODELS_H
#define HEDDLE_GPU_AMD_MODELS_H

#include "gpu/threads/ThreadBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle::amd {

void attachPlatform(mlir::MLIRContext &context);
void attachMatrixCores(mlir::MLIRContext &context);
void attachDirectLoads(mlir::MLIRContext &context);

/// Runs half of the waves one phase behind the others.
void stagger(mlir::scf::ForOp loop);
void lowerBarriers(tile::KernelOp kernel);

/// Replaces the loads in loops that suit a buffer descriptor.
void useBufferLoads(tile::KernelOp kernel);

/// A lane that gives a buffer this offset reads zeros.
inline constexpr int64_t kMaskedOffset = INT32_MIN;
/// Whether a buffer's offsets reach all of a tile of that shape.
bool fitsBuffer(tile::ViewAttr view, tile::Coord shape);
/// A descriptor of the buffer that starts `before` bytes before a window.
mlir::Value makeBuffer(tile::ThreadBuilder &b, tile::WindowOp window,
                       int64_t before = 0);

/// Says of a read from a slot that its ring, if it has one, orders it after the
/// direct loads. Otherwise LLVM waits for all of those first, whatever their
/// slot.
void markAsOrdered(mlir::LLVM::AliasAnalysisOpInterface read, mlir::Value slot);

/// Replaces approximate ops, and conversions of fp8, with their instructions.
void lowerFloatOps(mlir::LLVM::LLVMFuncOp function);

mlir::FailureOr<GeneratedCode>
generateHsaco(mlir::ModuleOp threads, const Target &target, CodeLevel level);

} // namespace heddle::amd

#endif // HEDDLE_GPU_AMD_MODELS_H
