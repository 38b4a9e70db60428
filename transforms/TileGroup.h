// Replaces a group of ops with an `scf.forall`, each of whose iterations
// computes a tile of each of the group's results.
//
// Upstream's tile-and-fuse starts from one op. It repeats a producer for each
// slice of it, and stops at a reshape. Here each op is tiled once, by its own
// `TilingInterface`.

#ifndef HEDDLE_TRANSFORMS_TILEGROUP_H
#define HEDDLE_TRANSFORMS_TILEGROUP_H

#include "transforms/FusionGroup.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle {

/// The grid's loops go from 0 to `extents`, in `steps`. The ops that are gone
/// go into `erased`.
mlir::scf::ForallOp tileGroup(mlir::RewriterBase &rewriter,
                              const FusionGroup &group,
                              llvm::ArrayRef<mlir::OpFoldResult> extents,
                              llvm::ArrayRef<int64_t> steps,
                              llvm::DenseSet<mlir::Operation *> &erased);

/// Moves the ops above `first` that need what the ops from there to `last`
/// compute, to below those.
void sinkUsers(mlir::RewriterBase &rewriter, mlir::Operation *first,
               mlir::Operation *last);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_TILEGROUP_H
