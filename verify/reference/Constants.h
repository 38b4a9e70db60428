// The tensors that a payload holds in its own text.

#ifndef HEDDLE_VERIFY_REFERENCE_CONSTANTS_H
#define HEDDLE_VERIFY_REFERENCE_CONSTANTS_H

#include "verify/reference/LazyTensor.h"

#include "mlir/IR/Attributes.h"

namespace heddle::reference {

/// Nothing unless the attribute is `dense`, or a `dense_resource` whose data is
/// all there, with elements that an array can hold.
std::optional<LazyTensor> readConstant(mlir::Attribute attribute);

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_CONSTANTS_H
