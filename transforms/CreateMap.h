// Builds an elementwise linalg.generic.

#ifndef HEDDLE_TRANSFORMS_CREATEMAP_H
#define HEDDLE_TRANSFORMS_CREATEMAP_H

#include "mlir/IR/Builders.h"

namespace heddle {

/// Its result has the shape of `like`. `maps` are those of the inputs and then
/// of the result, and any that are left out are identities.
mlir::Value createMap(mlir::ImplicitLocOpBuilder &b, mlir::Value like,
                      mlir::Type element, mlir::ValueRange inputs,
                      llvm::SmallVector<mlir::AffineMap> maps,
                      llvm::function_ref<mlir::Value(mlir::ValueRange)> body);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_CREATEMAP_H
