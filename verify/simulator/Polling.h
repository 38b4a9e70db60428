// Loops that wait for another thread to change memory.
//
// No other thread runs while one spins, so such a loop would never end. A
// thread whose polls have seen nothing new for long is therefore taken to be
// waiting, until some memory that it polls changes.

#ifndef HEDDLE_VERIFY_SIMULATOR_POLLING_H
#define HEDDLE_VERIFY_SIMULATOR_POLLING_H

#include "verify/simulator/Cluster.h"

namespace heddle::simulator {

/// Comes before a volatile or atomic load, or a compare-and-swap, of `bytes`.
void poll(Thread &thread, std::span<const std::byte> bytes);

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_POLLING_H
