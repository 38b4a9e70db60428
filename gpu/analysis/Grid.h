// How the iterations of an `scf.forall` become blocks, each with a tile.
//
// `tile_to_blocks` records this on its loop. For a loop that one of upstream's
// steps has mapped to blocks, it is read off the slices that the blocks write.

#ifndef HEDDLE_GPU_ANALYSIS_GRID_H
#define HEDDLE_GPU_ANALYSIS_GRID_H

#include "gpu/ir/Hardware.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace heddle {

struct Grid {
  /// A side of the tile, or a batch.
  struct Side {
    /// The loop's dimension that goes along it. -1 where a block has all of it.
    int loop = -1;
    /// The first result's dimension that is as long. -1 where the loop's bound
    /// says.
    int dim = -1;
    /// In elements: from one block to the next, and for each unit of the loop's
    /// counter.
    int64_t size = 1, scale = 1;

    bool exists() const { return loop >= 0 || dim >= 0; }
  };

  /// The op as a grid, or why it is none.
  static llvm::Expected<Grid> analyze(mlir::Operation *op);

  /// The size of a product's tile. Where the result has no rows or no columns,
  /// only a matrix instruction needs more than one.
  tile::Coord getProductShape(tile::MmaChoiceAttr mma) const;

  /// The step that made it.
  mlir::Location step;
  /// The rows and the columns.
  std::array<Side, 2> sides = {};
  llvm::SmallVector<Side> batches = {};
};

/// What each block writes, in the order of the results.
llvm::SmallVector<mlir::tensor::ParallelInsertSliceOp>
getWrites(mlir::scf::ForallOp grid);

/// Whether a dimension of a tensor in a block runs along the rows or along the
/// columns of a contraction that the tensor is computed from.
std::optional<int> findSide(mlir::Value tile, unsigned dim);

} // namespace heddle

#endif // HEDDLE_GPU_ANALYSIS_GRID_H
