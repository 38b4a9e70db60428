// Where a thread's elements of a tile lie in global memory, and whether they
// are there at all.

#ifndef HEDDLE_GPU_THREADS_GLOBALTILE_H
#define HEDDLE_GPU_THREADS_GLOBALTILE_H

#include "gpu/threads/ThreadBuilder.h"

namespace heddle::tile {

class GlobalTile {
public:
  /// For an op with a view, an origin and `in_bounds`.
  template <typename Op>
  GlobalTile(ThreadBuilder &b, Op op, const Layout &layout)
      : GlobalTile(b, op.getView(), op.getOrigin(), op.getInBounds(), layout) {}

  /// How many consecutive elements one access can take: they are adjacent,
  /// aligned, and all inside the view or all outside.
  int64_t getRunLength() const { return runLength; }

  /// These take an element's offset from the thread's first.
  mlir::Value getAddress(Coord offset);
  /// Null where every thread's is.
  mlir::Value isInside(Coord offset);
  /// How many positions the view has along `dim` from that element on. It may
  /// be negative.
  mlir::Value getRemaining(Coord offset, int dim);

  /// An address that may always be read.
  mlir::Value getFirstAddress() const { return first; }

private:
  GlobalTile(ThreadBuilder &b, ViewAttr view, mlir::ValueRange origin,
             llvm::ArrayRef<bool> inBounds, const Layout &layout);

  ThreadBuilder &b;
  ViewAttr view;
  int64_t runLength;
  mlir::Value first, start;
  /// From the thread's first element. Null along a dimension that is in bounds.
  Place remaining;
};

} // namespace heddle::tile

#endif // HEDDLE_GPU_THREADS_GLOBALTILE_H
