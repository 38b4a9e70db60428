// Whether a target can honour a choice. A step asks with what it knows so far,
// and the pass that carries the choice out asks again.

#ifndef HEDDLE_GPU_SCHEDULED_LIMITS_H
#define HEDDLE_GPU_SCHEDULED_LIMITS_H

#include "gpu/ir/Hardware.h"

namespace heddle {

/// The layout in which the chosen instruction wants its accumulator. Without a
/// choice, threads share the tile evenly and use FMA.
llvm::Expected<tile::Layout> planAccumulator(tile::MmaChoiceAttr choice,
                                             const tile::MmaShape &shape,
                                             const Target &target);

/// Whether the instruction sums in fewer bits than its accumulator has, as
/// NVIDIA's do for fp8. docs/architecture.md has the measurement.
bool keepsFewBits(tile::MmaChoiceAttr choice, const tile::MmaShape &shape,
                  const Target &target);

/// Whether a thread that has `available` registers can hold its accumulators.
llvm::Error checkRegisters(int64_t accumulators, int64_t available);

/// Whether `stages` sets of operands fit in shared memory, beside `otherBytes`.
llvm::Error checkStages(int64_t stages, int64_t stageBytes, int64_t otherBytes,
                        const Target &target);

llvm::Error checkEngine(mlir::Attribute engine, const Target &target);

llvm::Error checkResultEngine(mlir::Attribute engine, const Target &target);

llvm::Error checkOverlap(const Target &target);

llvm::Error checkCluster(tile::ClusterChoiceAttr choice, const Target &target);

} // namespace heddle

#endif // HEDDLE_GPU_SCHEDULED_LIMITS_H
