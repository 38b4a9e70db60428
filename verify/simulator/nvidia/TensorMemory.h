// A block's 128 lanes of 512 words, which only tcgen05's instructions reach.
// PTX ISA: "Tensor Memory".
//
// An address is `lane << 16 | column`. Accesses are checked for races as those
// of other memory are.

#ifndef HEDDLE_VERIFY_SIMULATOR_NVIDIA_TENSORMEMORY_H
#define HEDDLE_VERIFY_SIMULATOR_NVIDIA_TENSORMEMORY_H

#include "verify/simulator/Memory.h"

#include <span>

namespace heddle::simulator::nvidia {

inline constexpr int kTensorLanes = 128;

/// The words of one lane of that block's, from a column on. Throws unless they
/// are allocated. With no agent, the access has been checked already.
std::span<uint32_t> accessTensorMemory(Thread &thread, int rank, Use use,
                                       uint32_t address, int columns,
                                       const Agent *agent);

/// Takes a place in shared memory for the address, and a number of columns.
void allocateTensorMemory(Thread &thread);
/// Takes the address, and the number again.
void freeTensorMemory(Thread &thread);
void relinquishTensorMemory(Thread &thread);

/// "Data Movement Shape": 32x32b, 16x32bx2 and 16x256b.
enum class Shape { Rows, HalfRows, Fragments };

/// tcgen05.ld or st. Takes the address, any registers to store, and for
/// 16x32bx2 the second half's offset.
Model modelTensorAccess(Use use, Shape shape, int registers);
/// tcgen05.wait, for the thread's loads or for its stores.
Model modelTensorWait(Use use);

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_VERIFY_SIMULATOR_NVIDIA_TENSORMEMORY_H
