// Blackwell's matrix instruction. PTX ISA: tcgen05.mma and tcgen05.commit.
//
// One thread issues it, and it is over when an mbarrier hears of a later commit
// by that thread. The sum is written at once, so it is the race check that
// finds a reader who has not waited for that.

#ifndef HEDDLE_VERIFY_SIMULATOR_NVIDIA_TCGEN05_H
#define HEDDLE_VERIFY_SIMULATOR_NVIDIA_TCGEN05_H

#include "verify/simulator/Instruction.h"

namespace heddle::simulator::nvidia {

/// What the opcode says. The instruction descriptor has the rest.
struct Tcgen05 {
  enum class Kind { F16, TF32, F8, I8, F4 };

  Kind kind;
  /// How many elements along K share a scale. 0 if there are no scales.
  int block = 0;
  bool isPair = false;
};

/// Takes the sum's address, the descriptors of A, of B and of the instruction,
/// and whether it adds to the sum. Then the addresses of any scales, A's and
/// B's.
Model modelTcgen05(const Tcgen05 &instruction);

/// Takes the mbarrier and, if it `multicasts`, a mask of ranks.
Model modelTcgen05Commit(bool multicasts);

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_VERIFY_SIMULATOR_NVIDIA_TCGEN05_H
