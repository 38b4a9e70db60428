// How many bits a kernel's index arithmetic needs.

#ifndef HEDDLE_GPU_BLOCKS_INDEXWIDTH_H
#define HEDDLE_GPU_BLOCKS_INDEXWIDTH_H

#include "gpu/ir/Tile.h"

namespace heddle::tile {

/// Whether 32 bits hold every index, with room for a ragged tile's overhang.
bool hasSmallIndices(KernelOp kernel);

} // namespace heddle::tile

#endif // HEDDLE_GPU_BLOCKS_INDEXWIDTH_H
