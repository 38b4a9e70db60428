// A thread's part of a load or a store, a run of adjacent elements at a time.

#ifndef HEDDLE_GPU_THREADS_MEMORY_H
#define HEDDLE_GPU_THREADS_MEMORY_H

#include "gpu/threads/ThreadBuilder.h"

namespace heddle::tile {

/// Each replaces the op that `b` stands before.
void lower(ThreadBuilder &b, LoadOp op);
void lower(ThreadBuilder &b, StoreOp op);
void lower(ThreadBuilder &b, GatherOp op);

/// Replaces a load that has positions: see RepeatedLoad.cpp.
void lowerRepeatedLoad(ThreadBuilder &b, LoadOp op);

/// Gives a load of long, unaligned runs a path of wide loads.
void widenUnalignedLoad(LoadOp op);

/// The first op in its block that uses `op`'s results, or else `op`.
mlir::Operation *findFirstUser(mlir::Operation *op);

} // namespace heddle::tile

#endif // HEDDLE_GPU_THREADS_MEMORY_H
