// The 16 barriers of a block. PTX ISA: bar and barrier.

#ifndef HEDDLE_VERIFY_SIMULATOR_NVIDIA_NAMEDBARRIER_H
#define HEDDLE_VERIFY_SIMULATOR_NVIDIA_NAMEDBARRIER_H

#include "verify/simulator/Instruction.h"

namespace heddle::simulator::nvidia {

/// Takes the barrier's id and, if `hasCount`, the number of threads.
Model modelNamedBarrier(bool hasCount, bool waits);

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_VERIFY_SIMULATOR_NVIDIA_NAMEDBARRIER_H
