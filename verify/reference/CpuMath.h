// The scalar ops that upstream lowers for the CPU wrongly, roughly, or not at
// all.

#ifndef HEDDLE_VERIFY_REFERENCE_CPUMATH_H
#define HEDDLE_VERIFY_REFERENCE_CPUMATH_H

#include "mlir/IR/BuiltinOps.h"

namespace heddle::reference {

/// Makes them simpler ops, and calls of the host.
void prepareMath(mlir::ModuleOp module);

/// Leaves to libm the two functions that upstream computes by a formula that
/// cancels: `expm1` and `log1p`.
mlir::LogicalResult callLibm(mlir::ModuleOp module);

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_CPUMATH_H
