// The tensor memory accelerator. PTX ISA: cp.async.bulk.tensor, in tile mode.
//
// A copy poisons its destination at once, and fills it when it must: a load
// when its mbarrier is waited for, a store at the wait for its group.

#ifndef HEDDLE_VERIFY_SIMULATOR_NVIDIA_TMA_H
#define HEDDLE_VERIFY_SIMULATOR_NVIDIA_TMA_H

#include "verify/simulator/Instruction.h"

namespace heddle::simulator::nvidia {

/// Takes the tensor map, the destination, the mbarrier, `rank` coordinates and,
/// if it `multicasts`, a mask of ranks. In a `pair`, the mbarrier may be the
/// other block's.
Model modelTensorLoad(int rank, bool multicasts, bool pair);

/// Takes the tensor map, the source, and `rank` coordinates.
Model modelTensorStore(int rank);

void commitBulkGroup(Thread &thread);
/// Waits for all but the thread's `newest` groups: until they are complete, or
/// only until they have read their sources.
Model modelBulkWait(int newest, bool onlyForReads);

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_VERIFY_SIMULATOR_NVIDIA_TMA_H
