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

/// The block's first tiles, in the order that it takes them.
llvm::SmallVector<Visit> listVisits(BlockWalk &walk, int64_t block,
                                    int64_t most, tile::ViewAttr result,
                                    tile::Coord shape);

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_VISITS_H
