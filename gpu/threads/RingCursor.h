// Where one of a ring's ops has got to. It is a pair of local variables, which
// LLVM turns into values that the loops around the op carry.

#ifndef HEDDLE_GPU_THREADS_RINGCURSOR_H
#define HEDDLE_GPU_THREADS_RINGCURSOR_H

#include "gpu/threads/ThreadBuilder.h"

namespace heddle::tile {

class RingCursor {
public:
  struct Position {
    /// An index.
    mlir::Value slot;
    /// An i32: 0 on the first time round the ring, then 1, then 0 again.
    mlir::Value lap;
  };

  RingCursor(ThreadBuilder &b, int64_t slots);

  /// Returns the present position, and moves on.
  Position take(ThreadBuilder &b) const;
  /// The present slot.
  mlir::Value peek(ThreadBuilder &b) const;
  /// `count` is an index.
  void skip(ThreadBuilder &b, mlir::Value count) const;

private:
  int64_t slots;
  mlir::Value slot, lap;
};

} // namespace heddle::tile

#endif // HEDDLE_GPU_THREADS_RINGCURSOR_H
