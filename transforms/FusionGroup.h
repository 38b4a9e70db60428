// The ops that belong in one kernel with a contraction.
//
//     fill -> matmul -> add -> truncate -> (return)
//                        ^
//               broadcast of a bias
//
// All five are one group, and `truncate` is its last op. The group grows along
// elementwise consumers for as long as only one value leaves it.

#ifndef HEDDLE_TRANSFORMS_FUSIONGROUP_H
#define HEDDLE_TRANSFORMS_FUSIONGROUP_H

#include "gpu/analysis/Contraction.h"

namespace heddle {

struct FusionGroup {
  static FusionGroup around(const Contraction &contraction);

  /// Adds the ops of a group that has the same last op.
  void merge(const FusionGroup &other);

  /// The op whose result leaves the group.
  mlir::linalg::LinalgOp getLast() const {
    return llvm::cast<mlir::linalg::LinalgOp>(ops.back());
  }

  /// In the order of their block.
  llvm::SmallVector<mlir::Operation *> ops;
  /// The last op's loops that match the contraction's `tileLoops`.
  std::array<int, 2> tileLoops;
};

/// Whether the op computes each element of one tensor from those that its
/// operands have there, broadcast or transposed.
bool isElementwise(mlir::Operation *op);

bool isReshape(mlir::Operation *op);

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
