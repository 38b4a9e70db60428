// Barriers in shared memory that count arrivals and bytes. PTX ISA: mbarrier.
//
// A phase is complete when every expected thread has arrived and every expected
// byte has come. The next phase then starts. A thread waits for a phase by its
// parity, so one that falls two phases behind waits for the wrong one.

#ifndef HEDDLE_VERIFY_SIMULATOR_NVIDIA_MBARRIER_H
#define HEDDLE_VERIFY_SIMULATOR_NVIDIA_MBARRIER_H

#include "verify/simulator/Memory.h"

namespace heddle::simulator::nvidia {

/// Each takes the barrier's address first, in `space`.
///
/// Then the number of arrivals in a phase.
Model modelMBarrierInit(Space space);
Model modelMBarrierInvalidate(Space space);
/// Then a number of arrivals, and a number of bytes to expect before those.
/// Gives a token for the phase.
Model modelMBarrierArrive(Space space, Order order);
/// Then a parity or a token, whose low bit is its parity. Gives true: a wait
/// that may time out has no need to.
Model modelMBarrierWait(Space space);

/// Arrives once for work of the issuer's that is over at `end`.
void arriveAfter(Thread &issuer, Address barrier, Moment end);

/// What makes the accesses of a copy that will count bytes at the barrier: they
/// are over when its present phase is.
Agent getTransferAgent(Thread &issuer, Address barrier);

/// Work that counts `bytes` at the barrier when it is done. It is done only
/// when a thread waits at that barrier, and no thread can go on.
void postTransfer(Thread &issuer, Address barrier, int64_t bytes,
                  std::function<void()> complete);

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_VERIFY_SIMULATOR_NVIDIA_MBARRIER_H
