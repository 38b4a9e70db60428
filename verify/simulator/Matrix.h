// The arithmetic of matrix units, and their operands in registers.
//
// An instruction's products are summed in f64 and rounded once. Hardware
// rounds more often, in ways that no vendor specifies, so the last bits of a
// float result can differ from a GPU's. Integer results are exact. Only where a
// unit keeps far fewer bits than its accumulator has is its own arithmetic
// followed.

#ifndef HEDDLE_VERIFY_SIMULATOR_MATRIX_H
#define HEDDLE_VERIFY_SIMULATOR_MATRIX_H

#include "verify/simulator/Instruction.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstddef>
#include <optional>
#include <span>

namespace heddle::simulator {

enum class Format {
  F32,
  /// An f32 of which the low 13 bits are ignored.
  TF32,
  F16,
  BF16,
  E4M3,
  E5M2,
  E4M3FNUZ,
  E5M2FNUZ,
  /// Two to a byte, the first in the low bits.
  E2M1,
  /// Scales. The second is an E4M3 whose sign must be clear.
  UE8M0,
  UE4M3,
  S8,
  U8,
  /// Sums wrap, or saturate.
  S32,
  SaturatingS32,
};

int getByteWidth(Format format);
inline int getBitWidth(Format format) {
  return format == Format::E2M1 ? 4 : 8 * getByteWidth(format);
}
inline bool isOcpFp8(Format format) {
  return format == Format::E4M3 || format == Format::E5M2;
}
/// The element at that position.
double decode(Format format, const std::byte *from, int position = 0);
/// For floats, and for the integers that an accumulator can have. A float that
/// overflows is an infinity, or a NaN if the format has none.
void encode(Format format, std::byte *to, double value);
double getLargestFp8(Format format);

struct Coordinate {
  int row;
  int column;
};

/// How the tensor cores of sm_89 and sm_90 sum fp8, as Microsoft's MMA-Sim has
/// found by experiment. A group of products and the sum so far are aligned to
/// the largest exponent among them, and each is cut off 13 bits below that.
/// Their sum is then cut to 13 bits of fraction.
struct ShortSum {
  static constexpr int kFractionBits = 13;

  /// How many products a group has.
  int group;
  Format a, b;
};

class Matrix {
public:
  /// All zeros.
  Matrix(int rows, int columns)
      : rows(rows), columns(columns), elements(rows * columns) {}

  double &operator[](Coordinate at) {
    return elements[at.row * columns + at.column];
  }

  /// Multiplies each block of `length` elements along K by its scale. This is A
  /// for `side` 0, and B for 1.
  void scale(int side, int length,
             llvm::function_ref<double(int line, int block)> getScale);

  /// Adds `scale * a * b`.
  void addProduct(const Matrix &a, const Matrix &b, double scale = 1);
  void addProduct(const Matrix &a, const Matrix &b, ShortSum how,
                  double scale = 1);

private:
  int rows;
  int columns;
  std::vector<double> elements;
};

/// A matrix that is spread over the registers of a warp.
struct Fragment {
  Format format;
  /// How many elements each lane holds.
  int size;
  /// Which element of the matrix is a lane's `slot`th. Lanes that hold the same
  /// element must agree on its value.
  std::function<Coordinate(int lane, int slot)> locate;
  /// The first of the instruction's operands that hold it.
  int operand;
};

/// Factors for each block of a row of A, and of a column of B.
struct BlockScales {
  Format format;
  /// Of a block, along K.
  int length;
  /// Where the warp has one. `side` is 0 for A, and 1 for B.
  std::function<const std::byte *(std::span<Thread> warp, int side, int line,
                                  int block)>
      locate;
};

/// D[m, n] = A[m, k] x B[k, n] + C[m, n], where D is laid out as C is.
struct WarpMultiply {
  int m, n, k;
  Fragment a, b, c;
  std::optional<ShortSum> shortSum = {};
  std::optional<BlockScales> scales = {};
};

Model modelWarpMultiply(const WarpMultiply &multiply);

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_MATRIX_H
