// Which elements of a large output to compare.

#ifndef HEDDLE_VERIFY_REFERENCE_SAMPLES_H
#define HEDDLE_VERIFY_REFERENCE_SAMPLES_H

#include <cstdint>
#include <vector>

namespace heddle::reference {

/// `count` different row-major indices, or all if there are no more. Ragged
/// tiles and masks go wrong at the border, so the corners come first, and a
/// quarter of the rest lie on an edge. Every machine makes the same choice.
std::vector<int64_t> chooseSamples(const std::vector<int64_t> &shape,
                                   int64_t count);

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_SAMPLES_H
