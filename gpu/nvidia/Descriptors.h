// How wgmma and tcgen05 are told where an operand lies in shared memory (PTX
// ISA, "Matrix Descriptor Format").

#ifndef HEDDLE_GPU_NVIDIA_DESCRIPTORS_H
#define HEDDLE_GPU_NVIDIA_DESCRIPTORS_H

#include "gpu/nvidia/Models.h"

namespace heddle::nvidia {

/// Of the operand from `origin` on, which is a function of the warp's number.
mlir::Value describe(tile::ThreadBuilder &b, mlir::Value place,
                     std::array<mlir::AffineExpr, 2> origin, int kDim);

mlir::Value advance(tile::ThreadBuilder &b, mlir::Value descriptor,
                    mlir::Value place, tile::Coord by);

} // namespace heddle::nvidia

#endif // HEDDLE_GPU_NVIDIA_DESCRIPTORS_H
