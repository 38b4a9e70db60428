// The models of the `nvvm` dialect's ops.

#ifndef HEDDLE_VERIFY_SIMULATOR_NVIDIA_DECODER_H
#define HEDDLE_VERIFY_SIMULATOR_NVIDIA_DECODER_H

#include "verify/simulator/Decoder.h"

namespace heddle::simulator::nvidia {

/// Nothing unless the target is NVIDIA's, such as "sm_90a".
std::optional<Architecture> getArchitecture(llvm::StringRef target);

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_VERIFY_SIMULATOR_NVIDIA_DECODER_H
