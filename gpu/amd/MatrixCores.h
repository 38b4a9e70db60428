// MFMA and WMMA: which instruction a product takes, and which lane holds what.
//
// An instruction makes a square result, with a side of 16 or 32. Lane `l` gives
// it part of row `l % side` of its first operand and of that column of its
// second, and gets part of that column of the result (the CDNA ISA guides,
// "Matrix Arithmetic Instructions"; the RDNA guides, "Wave Matrix Multiply
// Accumulate").
//
// Two freedoms make every access wide:
//
// - The instruction computes the transpose, with B as its first operand. Then
//   a lane's results are adjacent along a row, as they are in memory.
// - A sum may take K in any order, if both operands agree. So a lane reads a
//   whole 16-byte chunk, and feeds as many instructions from it as it can.
//
// For f16 on gfx942, whose instruction takes four elements from each lane:
//
//     k            0..3  4..7   8..11  12..15   16..23   24..31
//     lanes          0..15         16..31       32..47   48..63
//     instruction  1st   2nd    1st    2nd      ...
//
// Waves take the square parts of a tile in turn, both down and across. So a
// band of the tile is spread over all of them, and can be staged by itself.

#ifndef HEDDLE_GPU_AMD_MATRIXCORES_H
#define HEDDLE_GPU_AMD_MATRIXCORES_H

#include "gpu/ir/Hardware.h"

namespace heddle::amd {

enum class Family { CDNA2, CDNA3, CDNA4, RDNA3, RDNA4 };

/// Of one of AMD's targets.
Family getFamily(const Target &target);
inline bool hasMfma(Family family) { return family < Family::RDNA3; }

/// Whether a wave can read such elements from LDS across their runs.
inline bool hasTransposingReads(Family family, mlir::Type type) {
  return family == Family::CDNA4 && type.isFloat(16);
}

/// An operand's type, as the ISA names it.
enum class Input { F32, F16, BF16, I8, FP8, BF8, FP4 };

/// The elements in which LLVM's intrinsic wants an operand packed.
enum class Packing { F32, F16, BF16, I16, I32, I64 };

struct Instruction {
  llvm::StringLiteral opName;
  Input first, second;
  /// The rows, and the columns, of its result.
  int64_t side;
  /// Along K, in bytes where two elements share one.
  int64_t depth;
  Packing packing;
  Family oldest, newest;

  /// Whether it is told the operands' formats, and takes scales for them.
  bool isScaled() const { return opName.ends_with("f8f6f4"); }
};

/// How a grid of waves computes one step of a block's product.
class ProductPlan {
public:
  static llvm::Expected<ProductPlan> create(const tile::MmaShape &shape,
                                            tile::Coord waves,
                                            const Target &target,
                                            int64_t side = 16);

  const Instruction &getInstruction() const { return *instruction; }
  int64_t getSide() const { return instruction->side; }
  /// How many elements of each operand a lane gives to one instruction.
  int64_t getLaneDepth() const { return instruction->depth / getSharers(); }
  /// How many adjacent elements along K a lane holds at a time.
  int64_t getRunLength() const { return runLength; }

  /// Makes the runs those of an accumulator, so that A can be one.
  void takeRunsOfAccumulator();

  /// Elements count through one instruction's result, then across, then down.
  tile::Layout getAccumulatorLayout() const;
  /// The layout of the first positions along K of A, whose K is `kColumns`, or
  /// of B. Each lane has one run for each instruction down, or across.
  tile::Layout getOperandLayout(int kDim) const;
  /// Of the scales of A, for `side` = `kRows`, or of B. A lane has one for each
  /// instruction.
  tile::Layout getScaleLayout(int side, int64_t groups) const;
  /// Of all of A, where it is in registers.
  tile::Layout getHeldLayout(int64_t k) const;
  /// Whether a lane gives an instruction all of a row, of which it holds half.
  bool needsOtherHalf() const { return family == Family::RDNA3; }

private:
  ProductPlan() = default;
  /// How many lanes divide a row of an operand between them.
  int64_t getSharers() const;
  /// How many divide a row of the result.
  int64_t getGroups() const { return (hasMfma(family) ? 64 : 32) / getSide(); }
  /// How many adjacent elements of that row each has at a time.
  int64_t getResultRun() const { return family == Family::RDNA4 ? 8 : 4; }

  const Instruction *instruction = nullptr;
  Family family = {};
  tile::Coord tileShape = {}, waves = {};
  int64_t runLength = 0;
};

} // namespace heddle::amd

#endif // HEDDLE_GPU_AMD_MATRIXCORES_H
