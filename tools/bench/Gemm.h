// A `Problem` in the terms of BLAS, whose matrices are column-major.
//
// The bytes of a row-major matrix are those of its column-major transpose, so
// the row-major D = A x B is the column-major
//
//     transpose(D) = transpose(B) x transpose(A)
//
// with nothing moved. B becomes the left operand, and M and N change places.

#ifndef HEDDLE_TOOLS_BENCH_GEMM_H
#define HEDDLE_TOOLS_BENCH_GEMM_H

#include "runtime/bundle/Manifest.h"

#include <span>

namespace heddle::runtime {

/// `d = gelu(op(left) x op(right) + c + bias)`, for each matrix of a batch.
struct Gemm {
  struct Matrix {
    std::byte *getAddress(std::span<std::byte *const> buffers) const;
    /// Where the element of `op(matrix)` lies, in elements from `getAddress`.
    int64_t locate(int64_t batch, int64_t row, int64_t column) const;

    int buffer;
    ElementType type;
    /// Whether `op` transposes. `rows` and `columns` are those before it.
    bool isTransposed;
    int64_t rows, columns;
    /// In elements. A matrix that the whole batch shares has a stride of 0.
    int64_t offset, columnStride, batchStride;
  };

  /// Throws if no call to BLAS computes the manifest's function.
  Gemm(const Manifest &manifest, const Bindings &bindings);

  /// `d` has `m` rows and `n` columns.
  int64_t batch, m, n, k;
  Matrix left, right, d;
  std::optional<Matrix> c;
  /// One column, of `d`'s type, which is added to each of the product's.
  std::optional<Matrix> bias;
  /// In its tanh form.
  bool hasGelu = false;
  ElementType accumulator;
  bool allowsTf32;
};

} // namespace heddle::runtime

#endif // HEDDLE_TOOLS_BENCH_GEMM_H
