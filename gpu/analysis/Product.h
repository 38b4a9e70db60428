// Recognizes a product of matrices whose rows, columns or depth take several
// loops: an einsum, `mmt4d`, a convolution. `transform.heddle.flatten` makes a
// `Contraction` of one.

#ifndef HEDDLE_GPU_ANALYSIS_PRODUCT_H
#define HEDDLE_GPU_ANALYSIS_PRODUCT_H

#include "gpu/analysis/Contraction.h"

namespace heddle {

struct Product {
  using Loops = llvm::SmallVector<unsigned>;

  /// The op as a product, or why it is none.
  static llvm::Expected<Product> analyze(mlir::Operation *op);
  static bool matches(mlir::Operation *op);

  mutable mlir::linalg::LinalgOp op;
  /// The loops that only the first input has, and likewise for the second, in
  /// the result's order.
  std::array<Loops, 2> sides;
  /// The other parallel loops, and the reduced ones.
  Loops batches, depth;
  /// The input whose indices are computed, as an image's are. -1 if neither's
  /// are.
  int windowed = -1;
  /// Of those in `depth`, the longest that is a dimension of both inputs.
  unsigned channels = 0;
  /// The op's own, with 0 for each loop of one turn in a computed index.
  llvm::SmallVector<mlir::AffineMap> maps;
};

/// Whether a linalg op only moves its one input's elements, but not by a
/// permutation. It then reads overlapping or strided windows.
bool readsWindows(mlir::Operation *op);

} // namespace heddle

#endif // HEDDLE_GPU_ANALYSIS_PRODUCT_H
