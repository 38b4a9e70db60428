// Where a thread's elements of a tile lie in global memory, and whether they
// are there at all.

#ifndef HEDDLE_GPU_THREADS_GLOBALTILE_H
#define HEDDLE_GPU_THREADS_GLOBALTILE_H

#include "gpu/threads/ThreadBuilder.h"

namespace heddle::tile {

class GlobalTile {
public:
  GlobalTile(ThreadBuilder &b, WindowOp window, const Layout &layout);
  /// Of the load's own part of its window, at its indices.
  GlobalTile(ThreadBuilder &b, LoadOp load);
  /// For a thread that takes single elements, from `origin` in the tile on.
  GlobalTile(ThreadBuilder &b, WindowOp window, Position origin);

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
  void locate(Position inTile, mlir::ValueRange part = {});
  /// A function of the position in the view, at one of the thread's elements.
  mlir::Value evaluate(mlir::AffineExpr expr, Coord offset);

  ThreadBuilder &b;
  WindowOp window;
  ViewAttr view;
  Layout layout;
  /// For each of the view's first dimensions, the thread's indices by their
  /// offsets.
  llvm::SmallVector<std::pair<Coord, std::map<Coord, mlir::Value>>> indices;
  int64_t runLength = 1;
  /// Of the thread's first element.
  llvm::SmallVector<mlir::Value> position;
  mlir::Value first, start;
  /// From the thread's first element. Null along a dimension that is in bounds.
  Position remaining;
};

} // namespace heddle::tile

#endif // HEDDLE_GPU_THREADS_GLOBALTILE_H
