// What a tool registers to have tile IR and its passes. Back ends register
// themselves.

#ifndef HEDDLE_GPU_REGISTRATION_H
#define HEDDLE_GPU_REGISTRATION_H

#include "mlir/IR/DialectRegistry.h"

namespace heddle {

void registerTileDialect(mlir::DialectRegistry &registry);

/// A pass `--tile-STAGE` for each stage of the lowering, and `--tile-lower` for
/// them all. They take the target from the module's `tile.target`.
void registerLoweringPasses();

} // namespace heddle

#endif // HEDDLE_GPU_REGISTRATION_H
