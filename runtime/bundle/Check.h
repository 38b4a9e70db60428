// Comparing outputs with the values that they should have.

#ifndef HEDDLE_RUNTIME_BUNDLE_CHECK_H
#define HEDDLE_RUNTIME_BUNDLE_CHECK_H

#include "runtime/bundle/Manifest.h"

#include <span>

namespace heddle::runtime {

/// With as many digits as tell it from any other f32, or f64 if it is no f32.
std::string formatNumber(double value);

/// A NaN matches only a NaN, and an infinity only itself, at any tolerance.
bool isWithinTolerance(double wanted, double found, double tolerance);

/// Nothing if every sample is within its tolerance. Otherwise a message, such
/// as
///
///     output 0 at [3, 17]: wanted 12, found nan, tolerance 0; 5 of 64 elements
///     compared are wrong
std::optional<std::string> findMismatch(const Check &check,
                                        std::span<const Array> outputs);

/// The same for every element of the output at that position, with no
/// tolerance.
std::optional<std::string> findMismatch(int output, const Array &wanted,
                                        const Array &found);

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_BUNDLE_CHECK_H
