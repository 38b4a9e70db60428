// Compiled code runs in Heddle's own process. These make a payload that would
// crash it, or hang it, fail with a message instead.

#ifndef HEDDLE_VERIFY_REFERENCE_CPUASSERTIONS_H
#define HEDDLE_VERIFY_REFERENCE_CPUASSERTIONS_H

#include "mlir/IR/BuiltinOps.h"

namespace heddle::reference {

/// Asserts that the operands of each linalg op agree on its dynamic sizes.
void assertSizesAgree(mlir::ModuleOp module);

/// Asserts, of a payload on buffers, that slices and accesses stay in bounds,
/// that loops advance, and that each division of integers has a result.
void assertIsDefined(mlir::ModuleOp module);

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_CPUASSERTIONS_H
