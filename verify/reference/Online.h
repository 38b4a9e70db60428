// Marks the ops of a payload whose roundings an online reduction may move.
//
// Such a kernel takes exp(x - m) about the maximum so far, rescales its sums as
// that rises, and applies last what the payload divides or multiplies each term
// by. So:
//
// - A score need not be rounded to 16 bits.
// - A term's rounding to 16 bits happens at another scale, or not at all.
//   It may then lie half a unit of that type to either side of the true value.
// - An exponential is as rough as `afn` allows, since its exponent is split.
// - A maximum that is not large may be scaled, and so rounded, before it is
//   subtracted.
// - A sum has an exponential and a product more for each step of the loop.

#ifndef HEDDLE_VERIFY_REFERENCE_ONLINE_H
#define HEDDLE_VERIFY_REFERENCE_ONLINE_H

#include "mlir/IR/BuiltinOps.h"

namespace heddle::reference {

inline constexpr llvm::StringLiteral kMaySkipRounding = "may_skip_rounding",
                                     kRoundsElsewhere = "rounds_elsewhere",
                                     kRoundsShift = "rounds_shift",
                                     kIsRescaled = "is_rescaled";

void allowOnlineReductions(mlir::ModuleOp payload);

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_ONLINE_H
