// Marks the ops of a payload whose roundings change when a kernel applies a
// scale to a step's sum, and not to each term.
//
// - A scaled value need not be rounded, to 16 bits or to 32.
// - The terms may then go to an fp8 instruction, though they are no fp8 as the
//   payload has them. Sum.h allows for that by the terms' own sizes. But the
//   instruction takes a subnormal for the least normal number, and so a
//   subnormal gets its allowance where it is widened, before it is scaled.

#ifndef HEDDLE_VERIFY_REFERENCE_SCALES_H
#define HEDDLE_VERIFY_REFERENCE_SCALES_H

#include "mlir/IR/BuiltinOps.h"

namespace heddle::reference {

inline constexpr llvm::StringLiteral kIsScaled = "is_scaled",
                                     kSubnormalError = "subnormal_error";

/// `fp8Step` is as in `Precision`.
void allowFactoredScales(mlir::ModuleOp payload, int64_t fp8Step);

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_SCALES_H
