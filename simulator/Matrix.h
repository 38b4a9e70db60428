// The arithmetic of matrix units, and their operands in registers.
//
// An instruction's products are summed in f64 and rounded once. Hardware
// rounds more often, in ways that no vendor specifies, so the last bits of a
// float result can differ from a GPU's. Integer results are exact.

#ifndef HEDDLE_SIMULATOR_MATRIX_H
#define HEDDLE_SIMULATOR_MATRIX_H

#include "simulator/Instruction.h"

#include <cstddef>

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
  S8,
  U8,
  /// Sums wrap, or saturate.
  S32,
  SaturatingS32,
};

int getByteWidth(Format format);
double decode(Format format, const std::byte *from);
/// For the formats that an accumulator can have.
void encode(Format format, std::byte *to, double value);

struct Coordinate {
  int row;
  int column;
};

class Matrix {
public:
  /// All zeros.
  Matrix(int rows, int columns)
      : rows(rows), columns(columns), elements(rows * columns) {}

  double &operator[](Coordinate at) {
    return elements[at.row * columns + at.column];
  }

  /// Adds `scale * a * b`.
  void addProduct(const Matrix &a, const Matrix &b, double scale = 1);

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

/// D[m, n] = A[m, k] x B[k, n] + C[m, n], where D is laid out as C is.
struct WarpMultiply {
  int m, n, k;
  Fragment a, b, c;
};

Model modelWarpMultiply(const WarpMultiply &multiply);

} // namespace heddle::simulator

#endif // HEDDLE_SIMULATOR_MATRIX_H
