// A thread's own copies from global to shared memory. PTX ISA: cp.async.
//
// A copy poisons its destination at once, and fills it at the wait for its
// group.

#ifndef HEDDLE_VERIFY_SIMULATOR_NVIDIA_CPASYNC_H
#define HEDDLE_VERIFY_SIMULATOR_NVIDIA_CPASYNC_H

#include "verify/simulator/Instruction.h"

namespace heddle::simulator::nvidia {

/// Takes the destination, the source, and how many of the `size` bytes to read.
/// The rest are zeros.
Model modelAsyncCopy(int size);

void commitAsyncCopies(Thread &thread);
/// Waits for all but the thread's `newest` groups.
Model modelAsyncCopyWait(int newest);

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_VERIFY_SIMULATOR_NVIDIA_CPASYNC_H
