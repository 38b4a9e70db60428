// The ops that compute nothing, and only say where a tensor's elements are.
// Each test takes null too.

#ifndef HEDDLE_GPU_ANALYSIS_MOVES_H
#define HEDDLE_GPU_ANALYSIS_MOVES_H

#include "mlir/IR/Operation.h"

namespace heddle {

/// The same elements in the same order: a cast, or dimensions joined or split.
bool isReshape(mlir::Operation *op);

/// A linalg op that permutes the dimensions of its one input.
bool isTranspose(mlir::Operation *op);

/// A reshape, a slice, or a linalg op with nothing in its body, such as a
/// broadcast.
bool onlyMoves(mlir::Operation *op);

} // namespace heddle

#endif // HEDDLE_GPU_ANALYSIS_MOVES_H
