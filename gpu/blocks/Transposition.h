// Copying a tile into a shared buffer whose runs go the other way.
//
// Each thread takes small blocks. It loads a block's rows, and writes its
// columns, so both are wide and no element changes threads:
//
//     load   a b c d       write   a e,  b f,  c g,  d h
//            e f g h
//
// Neighbouring threads write one run of the buffer together, until it has
// covered the banks. Only then do they go on along the rows in global memory.

#ifndef HEDDLE_GPU_BLOCKS_TRANSPOSITION_H
#define HEDDLE_GPU_BLOCKS_TRANSPOSITION_H

#include "gpu/ir/SharedLayout.h"

namespace heddle::tile {

/// The layout in which to load the tile, in runs that divide `run`.
Layout planTransposition(const SharedLayout &buffer, int64_t run,
                         int64_t threads);

/// Gives each thread the same elements, numbered along `dim` first.
Layout putRunsFirst(const Layout &layout, int dim);

} // namespace heddle::tile

#endif // HEDDLE_GPU_BLOCKS_TRANSPOSITION_H
