// Instructions on one float that LLVM has no op for.

#ifndef HEDDLE_SIMULATOR_NVIDIA_FLOATOPS_H
#define HEDDLE_SIMULATOR_NVIDIA_FLOATOPS_H

#include "simulator/Instruction.h"

namespace heddle::simulator::nvidia {

enum class Rounding { TiesAway, TiesToEven, TowardZero };

/// PTX ISA: cvt.rna.tf32.f32, and its .rn and .rz forms.
Model modelRoundToTf32(Rounding rounding);

/// PTX ISA: rcp.approx.ftz.f32. It may be off by an ulp, which this is not.
void approximateReciprocal(Thread &thread);

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_SIMULATOR_NVIDIA_FLOATOPS_H
