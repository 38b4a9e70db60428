// Exporters compute masks and distances in i64, an op at a time. Where such a
// value is affine in an element's place, it becomes one `affine.apply`, and a
// comparison becomes one with 0:
//
//     column + k <= row + top    =>    column - row + k - top <= 0
//
// A thread's elements then differ only by constants, and LLVM finds no part of
// each that it could keep in a register round the loop.

#ifndef HEDDLE_GPU_BLOCKS_COMPOSEMASKS_H
#define HEDDLE_GPU_BLOCKS_COMPOSEMASKS_H

#include "gpu/ir/Tile.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle::tile {

void composeMasks(mlir::scf::ForOp loop);

/// Whether an integer of a map's body is such a value, with a magnitude below
/// the limit.
bool isSurelyWithin(mlir::Value index, double limit);

} // namespace heddle::tile

#endif // HEDDLE_GPU_BLOCKS_COMPOSEMASKS_H
