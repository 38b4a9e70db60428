// How TMA and wgmma permute shared memory. PTX ISA: "Swizzling Modes".

#ifndef HEDDLE_VERIFY_SIMULATOR_NVIDIA_SWIZZLE_H
#define HEDDLE_VERIFY_SIMULATOR_NVIDIA_SWIZZLE_H

#include "verify/simulator/Memory.h"

namespace heddle::simulator::nvidia {

/// Memory is cut into lines of 128 bytes, and those into chunks of 16. A
/// swizzle of 128 bytes puts chunk `c` of line `r` at chunk `c ^ (r % 8)`; one
/// of 64 takes `r % 4`, and one of 32 `r % 2`. Lines are counted from address
/// 0, not from the start of a tile. A `swizzleBytes` of 0 means none.
inline Address swizzle(Address address, int swizzleBytes) {
  if (swizzleBytes == 0)
    return address;
  return address ^ (address / 128 % (swizzleBytes / 16) * 16);
}

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_VERIFY_SIMULATOR_NVIDIA_SWIZZLE_H
