// A warp's matrix instruction. PTX ISA: mma, and its "Matrix Fragments".

#ifndef HEDDLE_VERIFY_SIMULATOR_NVIDIA_MMASYNC_H
#define HEDDLE_VERIFY_SIMULATOR_NVIDIA_MMASYNC_H

#include "verify/simulator/Matrix.h"

namespace heddle::simulator::nvidia {

/// Where a lane's accumulators are, in a tile of 16 rows and any number of
/// columns. wgmma stacks four such tiles.
Coordinate locateAccumulator(int lane, int slot);

/// mma.m16n8kK.row.col. Takes the registers of A, of B and of C.
Model modelMmaSync(int k, Format a, Format b, Format accumulator,
                   std::optional<ShortSum> shortSum = {});

/// The same with `block_scale`, into f32. Then it takes, for A and for B, a
/// word of scales and the selectors of a byte and of a thread.
Model modelScaledMmaSync(int k, Format a, Format b, Format scale, int blocks);

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_VERIFY_SIMULATOR_NVIDIA_MMASYNC_H
