// What one kernel leaves in memory for the next, for a checker to look at.

#ifndef HEDDLE_VERIFY_SIMULATOR_HANDOVER_H
#define HEDDLE_VERIFY_SIMULATOR_HANDOVER_H

#include "verify/simulator/Launch.h"
#include "verify/simulator/Simulator.h"

namespace heddle::simulator {

/// Tells the relay of each buffer that the launch, which has ended, wrote for
/// the `later` kernels.
void handOver(const Launch &launch, std::span<const runtime::Kernel> later,
              Relay relay);

/// After a few blocks of the launch: returns whether the `later` kernels can do
/// without the others, because they need nothing of theirs or because the relay
/// has stood in for them.
bool handOverInPart(const Launch &launch,
                    std::span<const runtime::Kernel> later, Relay relay);

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_HANDOVER_H
