// Showing on a GPU that a bundle is right, with no compiler at hand.

#ifndef HEDDLE_TOOLS_BENCH_VERIFICATION_H
#define HEDDLE_TOOLS_BENCH_VERIFICATION_H

#include "runtime/launch/DeviceExecutor.h"

namespace heddle::runtime {

/// Runs the manifest's checks. Where the vendor library can compute the
/// function, also compares every element with that library's, at these sizes
/// and on small integers, so that no tolerance is needed. No run may write
/// between the elements of a strided output.
///
/// Returns a phrase for each comparison made. Throws if one fails, or if there
/// is none to make.
std::vector<std::string> verify(DeviceExecutor &executor, const Bindings &sizes,
                                uint64_t seed);

/// No compiler derives a problem's epilogue: whoever wrote the manifest claims
/// it. Throws unless the vendor library, given that problem, agrees with the
/// manifest's checks.
void confirmEpilogue(DeviceExecutor &executor);

} // namespace heddle::runtime

#endif // HEDDLE_TOOLS_BENCH_VERIFICATION_H
