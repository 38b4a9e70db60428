// The models of the `rocdl` dialect's ops.

#ifndef HEDDLE_VERIFY_SIMULATOR_AMD_DECODER_H
#define HEDDLE_VERIFY_SIMULATOR_AMD_DECODER_H

#include "verify/simulator/Decoder.h"

namespace heddle::simulator::amd {

/// Nothing unless the target is one of AMD's that has a model, such as
/// "gfx942".
std::optional<Architecture> getArchitecture(llvm::StringRef target);

} // namespace heddle::simulator::amd

#endif // HEDDLE_VERIFY_SIMULATOR_AMD_DECODER_H
