// A ring on mbarriers (PTX ISA, "mbarrier").
//
// Each slot has two. *Full* completes when the bytes that its acquirer expects
// have landed. *Empty* completes when the slot has been released, in every
// block of the cluster, since any of them may multicast into it. Each computing
// warp releases it, or else an issuer does for its instructions.
//
// A pair of blocks has one issuer, in its leader. So both blocks' copies count
// at the leader's full barrier.

#ifndef HEDDLE_GPU_NVIDIA_MBARRIERRING_H
#define HEDDLE_GPU_NVIDIA_MBARRIERRING_H

#include "gpu/nvidia/Models.h"
#include "gpu/threads/RingCursor.h"

namespace heddle::nvidia {

inline constexpr int64_t kMbarrierBytes = 8;

/// Whether this thread is the one that issues bulk copies, for its team or else
/// its block. Null in a producer, which has no other.
mlir::Value isIssuer(tile::ThreadBuilder &b);

/// Whether this block is the first of its pair. Null if there are no pairs.
mlir::Value isLeader(tile::ThreadBuilder &b);

/// A ring's barriers. Slots are indices.
struct Mbarriers {
  template <typename Ring>
  explicit Mbarriers(Ring ring)
      : offset(int64_t(ring.getOffset())), slots(int64_t(ring.getSlots())) {}

  mlir::Value getFull(tile::ThreadBuilder &b, mlir::Value slot) const;
  mlir::Value getEmpty(tile::ThreadBuilder &b, mlir::Value slot) const;
  /// One thread does this, and the others must then wait for it.
  void initialize(tile::ThreadBuilder &b, int64_t releases) const;
  void waitUntilFull(tile::ThreadBuilder &b,
                     tile::RingCursor::Position at) const;
  void waitUntilEmpty(tile::ThreadBuilder &b,
                      tile::RingCursor::Position at) const;

  int64_t offset, slots;
};

/// Arrives at the barrier, in the block of that rank if there is one.
void arrive(tile::ThreadBuilder &b, mlir::Value barrier, mlir::Value rank = {});

/// Arrives once this thread's tcgen05 instructions so far have ended, in each
/// of the first `blocks` blocks of the cluster. With 1, it is this block.
void arriveAfterProducts(tile::ThreadBuilder &b, mlir::Value barrier,
                         int64_t blocks);

/// The `cta_group` of all the kernel's instructions that have one.
mlir::NVVM::CTAGroupKind getCtaGroup(tile::KernelOp kernel);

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
