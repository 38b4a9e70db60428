// Gives Blackwell's own ops their models.

#ifndef HEDDLE_VERIFY_SIMULATOR_NVIDIA_BLACKWELL_H
#define HEDDLE_VERIFY_SIMULATOR_NVIDIA_BLACKWELL_H

#include "verify/simulator/Decoder.h"

namespace heddle::simulator::nvidia {

/// For sm_100a, sm_103a and sm_120a.
Decoded decodeBlackwell(mlir::Operation *op, int capability);

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_VERIFY_SIMULATOR_NVIDIA_BLACKWELL_H
