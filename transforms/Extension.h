// Adds Heddle's schedule ops to the Transform dialect.

#ifndef HEDDLE_TRANSFORMS_EXTENSION_H
#define HEDDLE_TRANSFORMS_EXTENSION_H

#include "mlir/IR/DialectRegistry.h"

namespace heddle {

void registerTransformOps(mlir::DialectRegistry &registry);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_EXTENSION_H
