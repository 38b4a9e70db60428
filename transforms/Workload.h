// A contraction as the numbers by which a script chooses its schedule.

#ifndef HEDDLE_TRANSFORMS_WORKLOAD_H
#define HEDDLE_TRANSFORMS_WORKLOAD_H

#include "gpu/analysis/Contraction.h"

namespace heddle {

struct Workload {
  /// What a dynamic size counts as, unless a variant bounds it.
  static constexpr int64_t kLarge = INT32_MAX;
  static constexpr int64_t kCacheLineBytes = 128;

  struct Size {
    int64_t value = 1;
    bool isDynamic = false;
  };

  static Workload of(const Contraction &contraction);

  /// Saturates.
  int64_t countTiles(tile::Coord tile) const;

  Size batches, rows, columns;
  /// The length of the sum, in bytes of the first input.
  Size depth;
  /// The operations that fused consumers spend on each element, casts aside.
  int64_t epilogue = 0;
  /// For each input, the largest power of two up to a cache line that divides
  /// the bytes from one of its rows to the next.
  std::array<int64_t, 2> alignments;
  /// For each input that tiles can look up in place, how many of its rows or
  /// columns share an index. Otherwise 0.
  std::array<int64_t, 2> lookups = {0, 0};
};

/// The tensor that `input` is a transpose, a slice or a reshape of, or itself.
mlir::Value skipRearrangements(mlir::Value input);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_WORKLOAD_H
