// Tensor memory: 128 lanes of 512 columns, in which tcgen05 keeps its sums (PTX
// ISA, "Tensor Memory").
//
// A warp reaches only a quarter of the lanes: the quarter `warp % 4`. It reads
// 16 of them at a time, as a *band* of rows in the layout of mma.sync. Which
// rows those are follows from where the instruction puts them:
//
//     rows    band 0 of quarter q      band 1          bands 2 and 3
//     64      rows 16 q on
//     128     rows 32 q on             16 further
//     256     the same                 the same        128 further, in columns
//     of their own

#ifndef HEDDLE_GPU_NVIDIA_TENSORMEMORY_H
#define HEDDLE_GPU_NVIDIA_TENSORMEMORY_H

#include "gpu/nvidia/Models.h"

namespace heddle::nvidia {

inline constexpr int64_t kBandRows = 16, kQuarters = 4;

/// The digits of a band's number.
tile::Digits getBands(int64_t rows);

/// Replaces an issue, whose slot starts at the address.
using IssueFn = llvm::function_ref<void(tile::ThreadBuilder &, tile::IssueOp,
                                        mlir::Value address)>;

/// Allocates the kernel's tensor memory, and replaces its rings there.
void lowerTensorMemory(tile::KernelOp kernel, IssueFn issue);

/// The pointer that lies that many lanes and columns from an address.
mlir::Value locate(tile::ThreadBuilder &b, mlir::Value address, int64_t column,
                   int64_t lane = 0);
/// The address of the same column, in the warp's own quarter.
mlir::Value getOwnQuarter(tile::ThreadBuilder &b, mlir::Value address);

/// Builds what the thread does that issues the block's instructions.
void asIssuer(tile::ThreadBuilder &b, llvm::function_ref<void()> body);

} // namespace heddle::nvidia

#endif // HEDDLE_GPU_NVIDIA_TENSORMEMORY_H
