// MFMA and WMMA, and where their operands lie in a wave's registers.
// The CDNA and RDNA instruction set guides: "Matrix Arithmetic Instructions",
// and "Wave Matrix Multiply Accumulate".

#ifndef HEDDLE_VERIFY_SIMULATOR_AMD_MATRIXCORES_H
#define HEDDLE_VERIFY_SIMULATOR_AMD_MATRIXCORES_H

#include "verify/simulator/Matrix.h"

#include <optional>
#include <string_view>

namespace heddle::simulator::amd {

enum class Generation { CDNA2, CDNA3, CDNA4, RDNA3, RDNA4 };

inline int getWaveSize(Generation generation) {
  return generation < Generation::RDNA3 ? 64 : 32;
}

/// CDNA3's 8-bit floats have no negative zero, and another bias.
Format adapt(Format format, Generation generation);

/// The instruction that `rocdl` has under this name, such as
/// "mfma.f32.32x32x8f16", if the generation has it. It takes A, B and C.
/// Integers are signed, and their sums wrap.
std::optional<WarpMultiply> findMatrixInstruction(Generation generation,
                                                  std::string_view name);

/// CDNA4's f8f6f4 instruction of that size, for A and B in these formats.
/// `bytes` says where in their words the scales are, if it takes any. Those
/// then follow C.
WarpMultiply getScaledInstruction(int size, Format a, Format b,
                                  std::optional<std::array<int, 2>> bytes);

} // namespace heddle::simulator::amd

#endif // HEDDLE_VERIFY_SIMULATOR_AMD_MATRIXCORES_H
