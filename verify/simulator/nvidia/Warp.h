// What the lanes of a warp exchange. PTX ISA: shfl.sync, vote.sync, elect.sync,
// bar.warp.sync, ldmatrix and stmatrix.

#ifndef HEDDLE_VERIFY_SIMULATOR_NVIDIA_WARP_H
#define HEDDLE_VERIFY_SIMULATOR_NVIDIA_WARP_H

#include "verify/simulator/Instruction.h"

namespace heddle::simulator::nvidia {

inline constexpr int kWarpSize = 32;
inline constexpr int kWarpgroupSize = 4 * kWarpSize;

enum class Shuffle { Up, Down, Butterfly, Index };

/// Takes the member mask, the value, the offset, and the segment mask with the
/// clamp. If `givesValidity`, an i1 follows the value in the result.
Model modelShuffle(Shuffle mode, bool givesValidity);

enum class Vote { Any, All, Uniform, Ballot };

/// Takes the member mask and the predicate.
Model modelVote(Vote mode);

/// Each takes the member mask.
void elect(Thread &thread);
void synchronizeWarp(Thread &thread);

/// Each moves `count` 8x8 matrices of 16-bit elements, a register for each, and
/// takes the address of a row. A store's registers follow.
Model modelLoadMatrix(int count, bool transposes);
Model modelStoreMatrix(int count, bool transposes);

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_VERIFY_SIMULATOR_NVIDIA_WARP_H
