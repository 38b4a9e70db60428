// Which thread holds which element of a register tile.
//
// Write a thread's number, and an element's number within that thread, in mixed
// radix. A layout says where each digit moves you in the tile. For one warp's
// 16x8 accumulator of NVIDIA's tensor cores, least significant digit first:
//
//     element = [(2, columns, 1), (2, rows, 8)]
//     thread  = [(4, columns, 2), (8, rows, 1)]
//
// Element 3 has the digits (1, 1), thread 6 has (2, 1), and so element 3 of
// thread 6 lies in row 1*8 + 1*1 = 9, column 1*1 + 2*2 = 5.
//
// More warps add a thread digit, and a larger tile an element digit. A thread
// digit of stride 0 gives several threads the same elements. Threads past the
// layout's count repeat it in the same way.

#ifndef HEDDLE_GPU_IR_LAYOUT_H
#define HEDDLE_GPU_IR_LAYOUT_H

#include "mlir/IR/AffineExpr.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/SmallVector.h"

#include <array>

namespace heddle::tile {

/// A position or a size: rows, then columns.
using Coord = std::array<int64_t, 2>;
inline constexpr int kRows = 0, kColumns = 1;

struct Digit {
  int64_t size;
  int dim;
  int64_t stride;

  bool operator==(const Digit &) const = default;
};

using Digits = llvm::SmallVector<Digit>;

class Layout {
public:
  /// Drops digits that change nothing and merges those that continue each
  /// other, so that equal mappings compare equal.
  Layout(llvm::ArrayRef<Digit> element, llvm::ArrayRef<Digit> thread);

  /// Threads on a grid of `threads`, neighbours along `minor`. Each has runs of
  /// `run` adjacent elements along `minor`, repeated to cover `shape`.
  static Layout getBlocked(Coord shape, Coord threads, int minor, int64_t run);
  /// The same with as many threads as divide the shape, up to `maxThreads`, of
  /// which at most `maxAlongMinor` stand side by side.
  static Layout spread(Coord shape, int minor, int64_t run, int64_t maxThreads,
                       int64_t maxAlongMinor);

  llvm::ArrayRef<Digit> getElementDigits() const { return element; }
  llvm::ArrayRef<Digit> getThreadDigits() const { return thread; }
  int64_t getElementCount() const;
  int64_t getThreadCount() const;
  Coord getShape() const;

  /// Whether the digits reach each position of the shape in exactly one way,
  /// repeated threads aside.
  bool coversItsShape() const;

  /// An element lies at its thread's origin plus its own offset.
  Coord getElementOffset(int64_t index) const;
  mlir::AffineExpr getThreadOrigin(mlir::AffineExpr threadId, int dim) const;
  /// 0 for exactly one of the threads that hold the same elements.
  mlir::AffineExpr getReplica(mlir::AffineExpr threadId) const;

  /// How many consecutive elements of a thread are adjacent along `dim`.
  int64_t getRunLength(int dim) const;

  /// Whether each group of `lanes` threads has a band of the tile to itself,
  /// with the bands in order along `dim`.
  bool isBanded(int dim, int64_t lanes) const;
  /// This layout `count` times along `dim`, each time on further threads.
  Layout stack(int dim, int64_t count) const;

  /// The layout of the first `size` positions along `dim`, if every thread has
  /// a part of them.
  std::optional<Layout> takeFront(int dim, int64_t size) const;
  /// The layout in which `dim` has the size `size`, and each thread has all of
  /// it: that of an operand whose K replaces one of the accumulator's
  /// dimensions. With `runsAlongDim`, `dim` is the least significant digit.
  Layout replaceDim(int dim, int64_t size, bool runsAlongDim) const;
  /// The layout of a tile of `shape` that is broadcast to this one.
  Layout collapseTo(Coord shape) const;

  /// What is left once the elements along `dim` have been combined in each
  /// thread, and between those of a warp's `lanes` that shuffles can pair.
  /// `masks` gets the bit in which each pair's numbers differ.
  Layout reduceInWarps(int dim, int64_t lanes,
                       llvm::SmallVectorImpl<int64_t> *masks = nullptr) const;

  /// Whether each thread of `part` holds, here, its elements of the part of
  /// this tile that starts at `origin`.
  bool holds(const Layout &part, Coord origin = {0, 0}) const;

  bool operator==(const Layout &) const = default;
  // NOLINTNEXTLINE(readability-identifier-naming): LLVM finds it by this name.
  friend llvm::hash_code hash_value(const Layout &layout);

private:
  Digits element, thread;
};

/// Splits digits after their first `count` values, or fails if no split falls
/// there: [(8, d, 1)] after 2 is [(2, d, 1)] and [(4, d, 2)].
std::optional<std::pair<Digits, Digits>>
splitDigits(llvm::ArrayRef<Digit> digits, int64_t count);

} // namespace heddle::tile

#endif // HEDDLE_GPU_IR_LAYOUT_H
