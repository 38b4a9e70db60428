// Where the tiles of a kernel come from, and where they go.

#ifndef HEDDLE_TOOLS_EXPLAIN_TRAFFIC_H
#define HEDDLE_TOOLS_EXPLAIN_TRAFFIC_H

#include "gpu/ir/Tile.h"
#include "runtime/bundle/Manifest.h"

namespace heddle::explain {

/// An op on a tile of global memory.
struct GlobalAccess {
  static std::optional<GlobalAccess> of(mlir::Operation *op);

  mlir::Operation *op;
  tile::ViewAttr view;
  mlir::ValueRange origin;
  tile::Coord shape;
  bool isWrite;
};

/// The reads that fill a shared buffer, a window or a register tile, through
/// elementwise work but not through products.
llvm::SmallVector<GlobalAccess> findSources(mlir::Value tile);

/// Whether a tile is computed from one of the kernel's products, as is the left
/// operand of a chain's second product.
bool comesFromProduct(mlir::Value tile);

/// The names of the buffers that they touch: "arg0, arg2".
std::string listNames(llvm::ArrayRef<GlobalAccess> accesses,
                      const runtime::Manifest &manifest);

/// A shared buffer goes by where it is stored to, else by what fills it.
/// That in which warps combine a reduction is "partial results".
std::string getSharedName(mlir::Value buffer,
                          const runtime::Manifest &manifest);

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_TRAFFIC_H
