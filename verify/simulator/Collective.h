// Instructions that several threads execute as one.
//
// The threads of a warp run one after another here, so each waits at such an
// instruction for the rest. The last to come does the work of all: it reads
// everyone's operands, and writes everyone's results.

#ifndef HEDDLE_VERIFY_SIMULATOR_COLLECTIVE_H
#define HEDDLE_VERIFY_SIMULATOR_COLLECTIVE_H

#include "verify/simulator/Cluster.h"

namespace heddle::simulator {

/// A bit for each lane of a warp.
using LaneMask = uint64_t;

using CollectiveWork = llvm::function_ref<void(std::span<Thread>)>;

/// Does `work` once for the aligned group of `size` threads around `thread`,
/// all of which must execute this very op.
void converge(Thread &thread, int size, CollectiveWork work);

/// Does `work` once for the lanes of `mask` that have not exited, and gives it
/// the whole warp. Each must execute this very op or, if there is a `kind`, any
/// op that passes the same one.
void convergeLanes(Thread &thread, LaneMask mask, CollectiveWork work,
                   const void *kind = nullptr);

/// Whether `lane` takes part in work that `convergeLanes` does for `mask`.
bool isActive(std::span<const Thread> warp, LaneMask mask, int lane);

/// Puts what each of those lanes has done before all that they do next.
void orderLanes(std::span<Thread> warp, LaneMask mask);

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_COLLECTIVE_H
