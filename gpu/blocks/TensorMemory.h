// Which loops can leave their sums in tensor memory.

#ifndef HEDDLE_GPU_BLOCKS_TENSORMEMORY_H
#define HEDDLE_GPU_BLOCKS_TENSORMEMORY_H

#include "gpu/ir/Hardware.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle::tile {

/// Whether the loop has products that sum there, and does nothing else with
/// their sums.
bool keepsSumsInTensorMemory(mlir::scf::ForOp loop);

/// Whether, beyond that, bulk copies bring all of their operands, so that no
/// computing thread has work in the loop.
bool needsOnlyIssuer(mlir::scf::ForOp loop);

} // namespace heddle::tile

#endif // HEDDLE_GPU_BLOCKS_TENSORMEMORY_H
