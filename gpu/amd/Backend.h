// AMD's back end.

#ifndef HEDDLE_GPU_AMD_BACKEND_H
#define HEDDLE_GPU_AMD_BACKEND_H

#include "mlir/IR/DialectRegistry.h"

namespace heddle::amd {

/// Attaches the models that the tile dialect promises for AMD's hardware.
void registerBackend(mlir::DialectRegistry &registry);

} // namespace heddle::amd

#endif // HEDDLE_GPU_AMD_BACKEND_H
