// A ring on mbarriers (PTX ISA, "mbarrier").
//
// Each slot has two. *Full* completes when the bytes that its acquirer expects
// have landed. *Empty* completes when every computing warp has released the
// slot, in every block of the cluster, since any of them may multicast into it.

#ifndef HEDDLE_GPU_NVIDIA_MBARRIERRING_H
#define HEDDLE_GPU_NVIDIA_MBARRIERRING_H

#include "gpu/nvidia/Models.h"

namespace heddle::nvidia {

inline constexpr int64_t kMbarrierBytes = 8;

/// Whether this thread is the one that issues bulk copies, for its team or else
/// its block. Null in a producer, which has no other.
mlir::Value isIssuer(tile::ThreadBuilder &b);

mlir::Value getFullBarrier(tile::ThreadBuilder &b, tile::RingOp ring,
                           mlir::Value slot);

/// The same address in shared memory, through a move that LLVM does not see
/// through. Given the name of shared memory in a branch of one thread, ptxas
/// computes its address again there, into the register that the K loop uses. It
/// then takes wgmma's descriptors to vary by thread, and moves each to a
/// uniform register in every step (R2UR).
mlir::Value pin(tile::ThreadBuilder &b, mlir::Value address);

/// An address in this block's shared memory, as one in the cluster's.
mlir::Type getClusterPointerType(mlir::MLIRContext *context);

/// Replaces a ring and its ops. The copies into it must be gone.
void lowerMbarrierRing(tile::RingOp ring);

} // namespace heddle::nvidia

#endif // HEDDLE_GPU_NVIDIA_MBARRIERRING_H
