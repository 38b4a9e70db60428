// The instruction set guides: "Data Conversion", for FP8 and BF8.

#ifndef HEDDLE_VERIFY_SIMULATOR_AMD_FP8_H
#define HEDDLE_VERIFY_SIMULATOR_AMD_FP8_H

#include "verify/simulator/Matrix.h"

namespace heddle::simulator::amd {

/// V_CVT_PK_F32_FP8 and V_CVT_PK_F32_BF8, of the low half of a register.
Model modelUnpackFp8(Format format);

/// V_CVT_PK_FP8_F32 and V_CVT_PK_BF8_F32, into the low half of a third operand.
/// As MODE.FP16_OVFL is clear in a kernel, nothing saturates.
Model modelPackFp8(Format format);

} // namespace heddle::simulator::amd

#endif // HEDDLE_VERIFY_SIMULATOR_AMD_FP8_H
