// For rings that every thread helps to fill. They need no memory: a thread
// waits for its own copies, and a barrier then shows it the others', and also
// that they have left the slot before.

#ifndef HEDDLE_GPU_THREADS_THREADRING_H
#define HEDDLE_GPU_THREADS_THREADRING_H

#include "gpu/threads/RingCursor.h"
#include "gpu/threads/ThreadBuilder.h"

namespace heddle::tile {

/// A ring's ops of one kind, in order.
template <typename Op>
llvm::SmallVector<Op> getUsers(RingOp ring) {
  return llvm::filter_to_vector(collect<Op>(ring->getParentOp()), [&](Op op) {
    return op.getRing() == ring.getResult();
  });
}

/// Replaces each acquire with the next slot of `filled`, once every thread has
/// finished reading that slot.
void lowerAcquires(RingOp ring, const RingCursor &filled);

} // namespace heddle::tile

#endif // HEDDLE_GPU_THREADS_THREADRING_H
