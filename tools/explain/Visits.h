// The tiles of a kernel's result that a block takes.

#ifndef HEDDLE_TOOLS_EXPLAIN_VISITS_H
#define HEDDLE_TOOLS_EXPLAIN_VISITS_H

#include "tools/explain/Traffic.h"
#include "tools/explain/Walk.h"

namespace heddle::explain {

/// One block's work on one tile.
struct Visit {
  int64_t block, turn;
  llvm::SmallVector<int64_t> batch;
  /// In elements: the corners of what it stores, and its part of K.
  tile::Coord first, last = {0, 0};
  std::array<int64_t, 2> depth = {0, 0};
  bool stores = false;
};

/// The result's. Any later write is of partial sums.
std::optional<GlobalAccess> findFirstWrite(tile::KernelOp kernel);

tile::Coord findTileShape(BlockWalk &walk, const GlobalAccess &write);

/// The size of the matrix that the tiles cover. It is the result's, unless a
/// product's rows are reduced or multiplied again: then it is that product's.
tile::Coord findTiledSize(BlockWalk &walk, const GlobalAccess &write);

/// The block's first tiles, in the order that it takes them. It follows
/// `steps` turns of each loop within a tile.
llvm::SmallVector<Visit> listVisits(BlockWalk &walk, int64_t block,
                                    int64_t most, tile::ViewAttr result,
                                    tile::Coord shape, int64_t steps = 0);

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_VISITS_H
