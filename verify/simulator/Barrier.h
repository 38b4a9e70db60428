// Barriers for a block, a part of a block, or a cluster, and fences.

#ifndef HEDDLE_VERIFY_SIMULATOR_BARRIER_H
#define HEDDLE_VERIFY_SIMULATOR_BARRIER_H

#include "verify/simulator/Cluster.h"

namespace heddle::simulator {

/// Every thread of a scope takes part, unless it has exited.
enum class Scope { Block, Cluster };

/// The halves of a barrier: a thread arrives, may do other work, and then waits
/// until all have arrived.
void arriveAtBarrier(Thread &thread, Scope scope, Order order);
void waitAtBarrier(Thread &thread, Scope scope, Order order);

/// Both halves at once, for the block.
void synchronizeBlock(Thread &thread, int id = 0);

/// Arrives at a barrier for any `count` threads of the block, and may wait.
void arriveAtCountedBarrier(Thread &thread, int id, int count, bool waits);

/// It counts for the whole device and all memory, whatever its scope.
Model modelFence(bool acquires, bool releases);

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_BARRIER_H
