// NVIDIA's back end.

#ifndef HEDDLE_GPU_NVIDIA_BACKEND_H
#define HEDDLE_GPU_NVIDIA_BACKEND_H

#include "mlir/IR/DialectRegistry.h"

namespace heddle::nvidia {

/// Attaches the models that the tile dialect promises for NVIDIA's hardware.
void registerBackend(mlir::DialectRegistry &registry);

} // namespace heddle::nvidia

#endif // HEDDLE_GPU_NVIDIA_BACKEND_H
