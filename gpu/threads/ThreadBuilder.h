// Builds what one thread of a kernel does.
//
// Ops of tile IR are replaced one kind at a time. In between, a register tile
// and a thread's elements of it are joined by `unpack` and `pack`, which
// cancel.

#ifndef HEDDLE_GPU_THREADS_THREADBUILDER_H
#define HEDDLE_GPU_THREADS_THREADBUILDER_H

#include "gpu/ir/Hardware.h"

namespace heddle::tile {

/// A row and a column that are known only as the kernel runs.
using Position = std::array<mlir::Value, 2>;

class ThreadBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// Builds before `op`, at its location.
  explicit ThreadBuilder(mlir::Operation *op);

  KernelOp getKernel() const { return kernel; }
  const Target &getTarget() const { return *Target::of(kernel); }

  mlir::Value index(int64_t value);
  mlir::Value i32(int64_t value);
  mlir::Value i64(int64_t value);
  mlir::Value i32(mlir::Value index);
  mlir::Value isEqual(mlir::Value index, int64_t value);
  mlir::Value isLess(mlir::Value index, mlir::Value limit);
  /// A null condition is true.
  mlir::Value both(mlir::Value lhs, mlir::Value rhs);
  /// Builds `body` under a condition, or plainly if that is null.
  void when(mlir::Value condition, llvm::function_ref<void()> body);

  /// The dimension that stands for the operand of `apply` at that position.
  mlir::AffineExpr dim(unsigned position) { return getAffineDimExpr(position); }
  /// One composed `affine.apply`, or what it folds to. Symbols are launch
  /// values.
  mlir::Value apply(mlir::AffineExpr expr, mlir::ValueRange operands = {});

  /// Ids count within a team.
  mlir::Value getThreadId();
  mlir::Value getTeamId();
  /// The same in all of a warp's threads, in a way that its compiler can see.
  mlir::Value getWarpId();
  /// Where the thread's first element lies in the tile.
  Position getOrigin(const Layout &layout);
  /// Whether the thread is the first of those that hold its elements. Null if
  /// each holds its own.
  mlir::Value isFirstReplica(const Layout &layout);

  llvm::SmallVector<mlir::Value> unpack(mlir::Value tile);
  /// Each element by its offset from the thread's first.
  std::map<Coord, mlir::Value> unpackByOffset(mlir::Value tile);
  mlir::Value pack(mlir::Type tile, mlir::ValueRange elements);
  /// Replaces an op that has one register tile as its result.
  void replace(mlir::Operation *op, mlir::ValueRange elements);

  /// Adjacent elements as they lie in memory: a scalar, or an LLVM vector.
  mlir::Type getRunType(mlir::Type element, int64_t length);
  mlir::Value joinRun(mlir::ValueRange elements);
  llvm::SmallVector<mlir::Value> splitRun(mlir::Value run, mlir::Type element);

  /// A thread's elements of a register tile, as many to each as fit 32 bits.
  llvm::SmallVector<mlir::Value> unpackWords(mlir::Value tile);

  /// `offset` is an index, and counts elements of that type.
  mlir::Value advance(mlir::Value pointer, mlir::Type element,
                      mlir::Value offset);
  mlir::Value getGlobalPointer(int64_t buffer);
  mlir::Value getSharedPointer(mlir::Value byteOffset);
  /// Where a slot of a `tile.alloc` starts.
  mlir::Value getSlotPointer(mlir::Value buffer, mlir::Value index);
  /// The swizzled address of the element at `origin + offset` in a `tile.slot`.
  /// Addresses whose offsets are whole periods apart differ by a constant.
  mlir::Value getSharedAddress(mlir::Value slot, Position origin, Coord offset);

  /// The value that the lane has whose number differs in the bits of `mask`.
  mlir::Value exchange(mlir::Value value, int64_t mask);

private:
  KernelOp kernel;
};

} // namespace heddle::tile

#endif // HEDDLE_GPU_THREADS_THREADBUILDER_H
