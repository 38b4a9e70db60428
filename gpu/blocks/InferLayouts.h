// Gives each register tile of a kernel a layout.
//
// An op ties its tiles' layouts together: those of a `tile.map` are the same,
// and a `tile.broadcast`'s source has that of its result, less a dimension. A
// layout spreads along such ties from an *anchor*. The anchors are, from the
// strongest:
//
//     the tiles that have a layout already, which an instruction has chosen
//     what is stored to shared memory, in runs along its minor dimension
//     what is reduced, with few threads along that dimension
//     what is stored to global memory, in runs along its minor dimension
//
// Where two layouts meet, the tile is converted, or a small one is computed
// twice. A load whose runs go the other way from its users' is converted too,
// so that a transpose reads and writes whole lines.

#ifndef HEDDLE_GPU_BLOCKS_INFERLAYOUTS_H
#define HEDDLE_GPU_BLOCKS_INFERLAYOUTS_H

#include "gpu/ir/Tile.h"

namespace heddle::tile {

/// What is stored to global memory has runs of at most `longestRun` elements.
void inferLayouts(KernelOp kernel, int64_t longestRun = kChunkBytes);

} // namespace heddle::tile

#endif // HEDDLE_GPU_BLOCKS_INFERLAYOUTS_H
