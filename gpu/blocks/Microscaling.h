// Conversions of the two types that OCP's Microscaling (MX) formats add, as
// arithmetic on their bits.
//
//     f4E2M1FN    0, 0.5, 1, 1.5, 2, 3, 4 and 6, with a sign. It has no NaN
//     f8E8M0FNU   a scale: 2^(code - 127), or a NaN for the code 255

#ifndef HEDDLE_GPU_BLOCKS_MICROSCALING_H
#define HEDDLE_GPU_BLOCKS_MICROSCALING_H

#include "gpu/blocks/FloatFunctions.h"

namespace heddle::tile {

/// To the builder's type, which is f16, bf16 or f32.
mlir::Value extendF4(FloatBuilder &b, mlir::Value narrow);

/// For the others, the builder's type is f32.

/// To the nearest, ties to even. It saturates, and a NaN becomes 6.
mlir::Value truncateToF4(FloatBuilder &b, mlir::Value wide);

mlir::Value extendScale(FloatBuilder &b, mlir::Value scale);

/// The power of two that is nearest to the magnitude. Ties go up, and an
/// overflow is a NaN.
mlir::Value truncateToScale(FloatBuilder &b, mlir::Value wide);

} // namespace heddle::tile

#endif // HEDDLE_GPU_BLOCKS_MICROSCALING_H
