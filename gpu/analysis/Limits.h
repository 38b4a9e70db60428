// Whether a target can honour a choice. A step asks with what it knows so far,
// and the pass that carries the choice out asks again.

#ifndef HEDDLE_GPU_ANALYSIS_LIMITS_H
#define HEDDLE_GPU_ANALYSIS_LIMITS_H

#include "gpu/ir/Hardware.h"

namespace heddle {

/// The layout in which the chosen instruction wants its accumulator. Without a
/// choice, threads share the tile evenly and use FMA.
llvm::Expected<tile::Layout> planAccumulator(tile::MmaChoiceAttr choice,
                                             const tile::MmaShape &shape,
                                             const Target &target);

/// Whether any of the target's matrix instructions sums such products.
bool hasMatrixInstruction(mlir::Type a, mlir::Type b, mlir::Type sum,
                          const Target &target, mlir::Type scale = {});

/// Whether the instruction sums in fewer bits than its accumulator has, as
/// wgmma and mma.sync are reported to do for fp8.
bool keepsFewBits(tile::MmaChoiceAttr choice, const tile::MmaShape &shape,
                  const Target &target);

/// Whether `warps` warps along `dim` can share a tile's `size` rows or columns,
/// if that takes a multiple of `unit`.
llvm::Error checkWarps(int dim, int64_t warps, int64_t unit, int64_t size);

/// Whether a step of `k` is a whole number of an instruction's `depth`.
llvm::Error checkDepth(llvm::StringRef instruction, int64_t depth, int64_t k);

/// Whether a shape that has scales is in a format of the OCP's, or in nvfp4.
llvm::Error checkMicroscaling(llvm::StringRef instruction,
                              const tile::MmaShape &shape);

/// What a product takes of tensor memory: its sum, and then any scales.
struct TensorColumns {
  /// A column has 128 lanes, and a word of scales from each of 32 rows.
  static constexpr int64_t kLanes = 128, kScaleRows = 32, kWordScales = 4;

  explicit TensorColumns(const tile::MmaShape &shape);

  /// Where the scales of that side start, for the group 4 * `word`.
  int64_t locateScales(int side, int64_t word) const {
    return sum + word * (perWord[0] + perWord[1]) + side * perWord[0];
  }
  int64_t getCount() const {
    return int64_t(llvm::alignTo(locateScales(0, words), 32));
  }

  int64_t sum, words;
  tile::Coord perWord;
};

/// Whether the types are the same, or two kinds of fp8.
inline bool areAlike(mlir::Type a, mlir::Type b) {
  return a == b || (a.isFloat(8) && b.isFloat(8));
}

/// Whether integers are summed in i32 and floats in f32, as in a matrix unit.
inline bool sumsIn32Bits(const tile::MmaShape &shape) {
  return shape.a.isInteger() ? shape.accumulator.isInteger(32)
                             : shape.accumulator.isF32();
}

/// What a thread needs beside its tiles, at the very least: addresses, counters
/// and the like.
inline constexpr int64_t kSpareRegisters = 24;

/// What each thread can have in a block of `threads`.
int64_t getAvailableRegisters(const Target &target, int64_t threads);

/// Whether a thread that has `available` registers can hold its accumulators.
llvm::Error checkRegisters(int64_t accumulators, int64_t available);

/// Whether `stages` sets of operands fit in shared memory, beside `otherBytes`.
llvm::Error checkStages(int64_t stages, int64_t stageBytes, int64_t otherBytes,
                        const Target &target);

llvm::Error checkEngine(mlir::Attribute engine, const Target &target);

llvm::Error checkResultEngine(mlir::Attribute engine, const Target &target);

llvm::Error checkOverlap(const Target &target);

llvm::Error checkCluster(tile::ClusterChoiceAttr choice, const Target &target);

/// Whether a thread can load 16 bytes of a row at a time, wherever the row
/// starts and ends.
bool hasUnalignedLoads(tile::ViewAttr view, const Target &target);

} // namespace heddle

#endif // HEDDLE_GPU_ANALYSIS_LIMITS_H
