// Buffer loads, and CDNA4's paths into and out of LDS: loads that bypass the
// registers, and reads that transpose.

#ifndef HEDDLE_VERIFY_SIMULATOR_AMD_DIRECTLOADS_H
#define HEDDLE_VERIFY_SIMULATOR_AMD_DIRECTLOADS_H

#include "verify/simulator/Instruction.h"

namespace heddle::simulator::amd {

/// Takes a pointer, a stride that must be 0, and a size in bytes. Gives a
/// handle in place of the descriptor.
void makeBuffer(Thread &thread);

/// Takes a buffer, the lane's offset and the wave's. Needs no alignment, and
/// gives zeros past the buffer's end.
Model modelBufferLoad(int size);

/// Takes a buffer, a place in LDS that the wave agrees on, a size, and the
/// lane's offset. Each lane writes its own part of that place, with zeros if
/// the offset is past the buffer's end. `immediate` is added to both addresses.
Model modelBufferLoadToLds(int immediate);
/// The same from each lane's own address. Takes that, the place, and the size.
void loadGlobalToLds(Thread &thread);

/// Waits for all but a wave's `newest` direct loads. Its other loads also count
/// on a GPU, which only makes the wait longer.
Model modelLoadWait(int newest);

/// ds_read_b64_tr_b16.
void readTransposed(Thread &thread);

} // namespace heddle::simulator::amd

#endif // HEDDLE_VERIFY_SIMULATOR_AMD_DIRECTLOADS_H
