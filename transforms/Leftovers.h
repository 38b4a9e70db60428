// What a script has left for the target's default.

#ifndef HEDDLE_TRANSFORMS_LEFTOVERS_H
#define HEDDLE_TRANSFORMS_LEFTOVERS_H

#include "mlir/IR/BuiltinOps.h"

namespace heddle {

/// Whether a product, a softmax or a reduction is still outside every loop.
/// Other ops need no schedule.
bool hasLeftovers(mlir::ModuleOp payload);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_LEFTOVERS_H
