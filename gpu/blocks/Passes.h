// The passes over tile IR, in the order that they run. Each carries out one
// kind of choice, or derives one kind of fact.

#ifndef HEDDLE_GPU_BLOCKS_PASSES_H
#define HEDDLE_GPU_BLOCKS_PASSES_H

#include "gpu/ir/Hardware.h"

namespace heddle::tile {

/// Of consumers, where they alternate.
inline constexpr int64_t kTeams = 2;

/// Adds up the steps of a product whose instruction keeps too few bits.
mlir::LogicalResult sumInParts(KernelOp kernel, const Target &target);

/// Gives each register tile its layout, and the kernel its threads.
mlir::LogicalResult mapToThreads(KernelOp kernel, const Target &target);

/// Takes out of an online loop the operands that are the same in every step.
mlir::LogicalResult hoistOperands(KernelOp kernel, const Target &target);

mlir::LogicalResult skipMasked(KernelOp kernel, const Target &target);
mlir::LogicalResult fuseExponents(KernelOp kernel, const Target &target);

/// Puts a ring of one slot between asynchronous copies and their readers.
mlir::LogicalResult queueCopies(KernelOp kernel, const Target &target);

mlir::LogicalResult fetchAhead(KernelOp kernel, const Target &target);
mlir::LogicalResult formClusters(KernelOp kernel, const Target &target);
mlir::LogicalResult streamK(KernelOp kernel, const Target &target);
mlir::LogicalResult persist(KernelOp kernel, const Target &target);

/// Takes through shared memory what a reduction or a conversion moves between
/// warps.
mlir::LogicalResult exchangeBetweenWarps(KernelOp kernel, const Target &target);

mlir::LogicalResult specializeWarps(KernelOp kernel, const Target &target);

/// Loads a step's scales into registers while the step before it computes.
mlir::LogicalResult carryScales(KernelOp kernel, const Target &target);

mlir::LogicalResult pipeline(KernelOp kernel, const Target &target);
mlir::LogicalResult overlapProducts(KernelOp kernel, const Target &target);
mlir::LogicalResult alternateTiles(KernelOp kernel, const Target &target);
mlir::LogicalResult overlapLaunches(mlir::ModuleOp module,
                                    const Target &target);
mlir::LogicalResult stageResult(KernelOp kernel, const Target &target);

/// Turns `vector` copies into loads and stores of register tiles.
mlir::LogicalResult expandVectorCopies(KernelOp kernel, const Target &target);

/// Loads a step's operands into registers while the step before it computes.
mlir::LogicalResult prefetch(KernelOp kernel, const Target &target);

/// Orders the accesses to shared memory that no ring orders.
mlir::LogicalResult placeBarriers(KernelOp kernel, const Target &target);

/// Turns products that use no matrix instruction into outer products.
mlir::LogicalResult expandFma(KernelOp kernel, const Target &target);

/// Leave only the scalar arithmetic that every target has.
mlir::LogicalResult expandCompound(KernelOp kernel, const Target &target);
mlir::LogicalResult roundOnce(KernelOp kernel, const Target &target);
mlir::LogicalResult expandFp8(KernelOp kernel, const Target &target);
mlir::LogicalResult expandMath(KernelOp kernel, const Target &target);

/// Folds, and composes index arithmetic.
mlir::LogicalResult simplify(KernelOp kernel, const Target &target);

/// Gives each shared buffer its offset.
mlir::LogicalResult layOutShared(KernelOp kernel, const Target &target);

/// Lets a sum's first product overwrite the accumulator, instead of clearing
/// it.
mlir::LogicalResult peelFirstStep(KernelOp kernel, const Target &target);

mlir::LogicalResult useTensorMemory(KernelOp kernel, const Target &target);

/// The part of `roundOnce` that waits until `convertFields` has taken the
/// integers that are small.
mlir::LogicalResult roundIntegersOnce(KernelOp kernel, const Target &target);

/// The most elements that a thread holds of products that are under way
/// together.
int64_t countAccumulators(KernelOp kernel);

/// What `layOutShared` would take for the kernel as it stands.
int64_t countSharedBytes(KernelOp kernel);

} // namespace heddle::tile

#endif // HEDDLE_GPU_BLOCKS_PASSES_H
