// Tensor cores read an f32 as TF32 by dropping 13 bits, which would bias every
// sum towards zero. So each operand is rounded to the nearest on its way there:
//
//     copied by     is rounded by
//     tma           the tensor map
//     vector        the thread that writes it to shared memory
//     cp_async      mma_sync: the thread that loads it from there
//                   wgmma and tcgen05: the thread that copied it, in place,
//                   once it is there

#ifndef HEDDLE_GPU_NVIDIA_TF32_H
#define HEDDLE_GPU_NVIDIA_TF32_H

#include "gpu/threads/ThreadBuilder.h"

namespace heddle::nvidia {

/// Takes and gives the bits of an f32, as an i32.
mlir::Value roundToTf32(tile::ThreadBuilder &b, mlir::Value bits);

/// If the operands are f32, has each `tile.store` of one round what it writes.
void roundWrittenOperands(mlir::Value lhs, mlir::Value rhs);

/// Whether the instructions that have been emitted for the kernel take TF32.
bool hasTf32MmaSync(tile::KernelOp kernel);
bool readsTf32FromShared(tile::KernelOp kernel);

} // namespace heddle::nvidia

#endif // HEDDLE_GPU_NVIDIA_TF32_H
