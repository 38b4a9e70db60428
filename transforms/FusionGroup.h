// The ops that belong in one kernel, and the values that leave it.
//
//     fill -> matmul -> add -> truncate -> (return)
//                        ^
//               broadcast of a bias
//
// All five are one group. A contraction's grows along elementwise consumers for
// as long as only one value leaves it, since each takes a pass over the
// accumulator's scattered layout. A group of whole rows grows as far as its
// blocks need nothing of each other: see RowGroup.cpp.

#ifndef HEDDLE_TRANSFORMS_FUSIONGROUP_H
#define HEDDLE_TRANSFORMS_FUSIONGROUP_H

#include "gpu/analysis/Contraction.h"
#include "gpu/analysis/Moves.h"
#include "transforms/Cuts.h"

namespace heddle {

struct FusionGroup {
  static FusionGroup around(const Contraction &contraction);

  /// `loops` says how the grid cuts the anchor. Of other contractions, only
  /// `products` may join.
  static FusionGroup ofRows(mlir::linalg::LinalgOp anchor, const Cuts &loops,
                            llvm::ArrayRef<mlir::Operation *> products = {});
  /// The same for a contraction whose tile spans its columns.
  static FusionGroup ofRows(const Contraction &contraction,
                            llvm::ArrayRef<mlir::Operation *> products = {});

  /// Adds the ops of a group that has the same results.
  void merge(const FusionGroup &other);

  /// In the order of their block. Those that others still need stay there too.
  llvm::SmallVector<mlir::Operation *> ops;
  llvm::SmallVector<std::pair<mlir::Value, Cuts>> results;
};

void sortInBlock(llvm::MutableArrayRef<mlir::Operation *> ops);

/// Whether a kernel of the user's can compute its operand as it reads.
bool computesOperands(mlir::Operation *user);

/// Whether the op computes each element of one tensor from those that its
/// operands have there, broadcast or transposed.
bool isElementwise(mlir::Operation *op);
/// The same, but it may read by any map, such as `k floordiv 128`.
bool isPointwise(mlir::Operation *op);

/// Whether the op needs no more of a tensor than its sizes.
bool needsOnlySizes(mlir::Operation *user);

/// The op, and the consumers that go in one kernel with it. Only the last has
/// users elsewhere. They are offered to `joins` in the order of their block,
/// until it refuses one.
llvm::SmallVector<mlir::Operation *>
findFusible(mlir::Operation *first,
            llvm::function_ref<bool(mlir::Operation *)> joins);

/// Whether two contractions are alike, share an input, and have groups that end
/// in the same tiles of the same op. Then neither depends on the other.
bool areSiblings(const Contraction &first, const Contraction &second);

llvm::SmallVector<mlir::Operation *>
findSiblings(const Contraction &contraction);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_FUSIONGROUP_H
