// Registers that warpgroups hand to each other. PTX ISA: setmaxnreg.

#ifndef HEDDLE_VERIFY_SIMULATOR_NVIDIA_REGISTERPOOL_H
#define HEDDLE_VERIFY_SIMULATOR_NVIDIA_REGISTERPOOL_H

#include "verify/simulator/Instruction.h"

namespace heddle::simulator::nvidia {

/// Sets the limit of the warpgroup's threads to `registers`. An increase waits
/// until the block has that many to spare. A block starts with `initial`
/// registers for each thread, and gets no more.
Model modelSetRegisterLimit(int registers, int initial);

/// The most that a thread can start with, if a multiprocessor is to hold
/// `threads` of them.
int getRegistersPerThread(int threads);

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_VERIFY_SIMULATOR_NVIDIA_REGISTERPOOL_H
