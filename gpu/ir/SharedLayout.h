// Where a tile's elements lie in shared memory.
//
// A tile is a number of *runs* of adjacent elements: its rows, if the minor
// dimension is the columns. Runs are cut into *panels* as wide as the swizzle.
// A 64x256 tile of f16 with a 128-byte swizzle is four panels of 64 runs:
//
//     byte = panel * 8192 + run * 128 + position * 2
//
// The swizzle then moves 16-byte chunk `c` of run `r` to chunk `c ^ (r % 8)`,
// so that a column of chunks falls in different banks. Narrower swizzles use
// fewer bits of `r`. This is the form that TMA writes and wgmma reads (PTX ISA,
// "Swizzling Modes"), and it frees other readers of bank conflicts too.

#ifndef HEDDLE_GPU_IR_SHAREDLAYOUT_H
#define HEDDLE_GPU_IR_SHAREDLAYOUT_H

#include "gpu/ir/Layout.h"

#include "llvm/Support/MathExtras.h"

namespace heddle::tile {

/// The widest access of one thread, and the unit that a swizzle moves.
inline constexpr int64_t kChunkBytes = 16;

struct SharedLayout {
  /// A swizzle repeats after this many runs.
  static constexpr int64_t kPeriodRuns = 8;
  /// The widest swizzle's period. The hardware swizzles addresses, not offsets,
  /// so every slot starts at a multiple of it.
  static constexpr int64_t kSlotAlignment = 1024;

  int64_t getRuns() const { return shape[1 - minor]; }
  int64_t getRunBytes() const { return shape[minor] * elementBytes; }
  /// The distance from one run to the next within a panel.
  int64_t getPitch() const {
    return swizzleBytes ? swizzleBytes : getRunBytes();
  }
  int64_t getPanelLength() const { return getPitch() / elementBytes; }
  int64_t getPanels() const { return shape[minor] / getPanelLength(); }
  int64_t getPanelBytes() const {
    return llvm::alignTo(getRuns(), kPeriodRuns) * getPitch();
  }
  /// The same for any swizzle.
  int64_t getSlotBytes() const {
    return llvm::alignTo(getPanels() * getPanelBytes(), kSlotAlignment);
  }

  /// The widest swizzle that divides a run, or 0.
  int64_t getWidestSwizzle() const {
    for (int64_t bytes : {128, 64, 32})
      if (getRunBytes() % bytes == 0)
        return bytes;
    return 0;
  }

  /// A position's offset in bytes, before the swizzle.
  mlir::AffineExpr getOffset(std::array<mlir::AffineExpr, 2> at) const {
    mlir::AffineExpr run = at[1 - minor] * getPitch();
    if (getPanels() == 1)
      return run + at[minor] * elementBytes;
    return at[minor].floorDiv(getPanelLength()) * getPanelBytes() + run +
           at[minor] % getPanelLength() * elementBytes;
  }
  int64_t getOffset(Coord at) const {
    return at[minor] / getPanelLength() * getPanelBytes() +
           at[1 - minor] * getPitch() +
           at[minor] % getPanelLength() * elementBytes;
  }

  /// The swizzled offset is `offset ^ (offset >> kSwizzleShift & mask)`.
  static constexpr int64_t kSwizzleShift = 3;
  int64_t getSwizzleMask() const {
    return swizzleBytes ? swizzleBytes - kChunkBytes : 0;
  }

  Coord shape;
  int64_t elementBytes;
  int minor;
  int64_t swizzleBytes = 0;
};

} // namespace heddle::tile

#endif // HEDDLE_GPU_IR_SHAREDLAYOUT_H
