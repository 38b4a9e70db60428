// What ops on floats do to intervals, and what freedom a kernel has in them.

#ifndef HEDDLE_VERIFY_REFERENCE_FLOATOPS_H
#define HEDDLE_VERIFY_REFERENCE_FLOATOPS_H

#include "verify/reference/ScalarOps.h"

namespace heddle::reference {

/// The part of `getScalarFunction` that starts from a float.
///
/// An op that IEEE 754 defines rounds to nearest, except that a product may
/// reach its user unrounded, as in a fused multiply-add. A function such as
/// `exp` has no one right value, and gets an allowance.
ScalarFunction getFloatFunction(mlir::Operation *op, unsigned position);

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_FLOATOPS_H
