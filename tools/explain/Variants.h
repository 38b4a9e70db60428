// Sizes at which to show each variant of a function.

#ifndef HEDDLE_TOOLS_EXPLAIN_VARIANTS_H
#define HEDDLE_TOOLS_EXPLAIN_VARIANTS_H

#include "runtime/bundle/Manifest.h"

namespace heddle::explain {

/// The names of the inputs' dynamic sizes, each with this value, or near it
/// where one size follows from others.
runtime::Bindings fillSizes(const runtime::Manifest &manifest, int64_t value);

/// All that a launch binds, given the dynamic sizes.
runtime::Bindings bindLaunch(const runtime::Manifest &manifest,
                             const runtime::Bindings &sizes,
                             int64_t multiprocessors);

/// The guards that tell a variant from the others: neither those that all have,
/// nor the hardware's limits on a size.
std::vector<runtime::Expr> listConditions(const runtime::Manifest &manifest,
                                          const runtime::Variant &variant);

/// Where a variant's sizes are looked for: at the bound that it is scheduled
/// for, or as near to those wanted as may be.
enum class Aim { Typical, Nearest };

/// For each variant, dynamic sizes that select it, with as few changes to
/// `wanted` as a short search finds. A variant that it does not reach has none.
std::vector<std::optional<runtime::Bindings>>
findSizesOfVariants(const runtime::Manifest &manifest,
                    const runtime::Bindings &wanted, int64_t multiprocessors,
                    Aim aim = Aim::Typical);

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_VARIANTS_H
