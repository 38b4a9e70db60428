// Instructions on floats that LLVM has no op for.

#ifndef HEDDLE_VERIFY_SIMULATOR_NVIDIA_FLOATOPS_H
#define HEDDLE_VERIFY_SIMULATOR_NVIDIA_FLOATOPS_H

#include "verify/simulator/Matrix.h"

#include <cstdint>

namespace heddle::simulator::nvidia {

enum class Rounding { TiesAway, TiesToEven, TowardZero };

/// The bits of an f32, of which the low 13 are zeros.
uint32_t roundToTf32(float x, Rounding rounding);

/// PTX ISA: cvt.rna.tf32.f32, and its .rn and .rz forms.
Model modelRoundToTf32(Rounding rounding);

/// PTX ISA: tanh.approx.f32. It keeps the 11 bits that the ISA promises.
void approximateTanh(Thread &thread);

/// PTX ISA: cvt.rn.f16x2.e4m3x2, and the same for e5m2.
Model modelUnpackFp8(Format format);

/// PTX ISA: cvt.rn.satfinite.e4m3x2.f32, and the same for e5m2.
Model modelPackFp8(Format format);

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_VERIFY_SIMULATOR_NVIDIA_FLOATOPS_H
