// Finds the matrices of a `Problem` in its buffers.

#include "tools/bench/Gemm.h"

#include "runtime/bundle/Image.h"
#include "support/Message.h"

namespace heddle::runtime {

/// `rows` and `columns` are those of `op(matrix)`.
static Gemm::Matrix findMatrix(const Manifest &manifest,
                               const Bindings &bindings, int buffer,
                               int64_t batch, int64_t rows, int64_t columns,
                               bool isTransposed) {
  if (isTransposed)
    std::swap(rows, columns);
  ImageLayout layout(manifest.buffers[buffer], bindings);
  Gemm::Matrix matrix = {buffer,  layout.type,   isTransposed, rows,
                         columns, layout.offset, rows,         0};
  int64_t elements = countElements(layout.shape);
  bool isBatched = elements != countElements({rows, columns});
  if (isBatched && elements != countElements({batch, rows, columns}))
    fail("'", manifest.buffers[buffer].name, "' has the shape ",
         formatList(layout.shape), ", which is not that of the problem's ",
         columns, "x", rows, " matrices");

  layout.offset = 0;
  if (layout.isDense()) {
    matrix.batchStride = isBatched ? rows * columns : 0;
    return matrix;
  }
  std::vector<int64_t> shape = {columns, rows};
  if (isBatched || layout.shape.size() == 3)
    shape.insert(shape.begin(), isBatched ? batch : 1);
  if (layout.shape != shape || layout.strides.back() != 1 ||
      layout.strides.end()[-2] < rows)
    fail("BLAS cannot express the strides ", formatList(layout.strides),
         " of '", manifest.buffers[buffer].name, "'");
  matrix.columnStride = layout.strides.end()[-2];
  matrix.batchStride = isBatched ? layout.strides[0] : 0;
  return matrix;
}

/// The one input that the problem does not name.
static int findBias(const Manifest &manifest) {
  const Problem &problem = *manifest.problem;
  std::vector<int> inputs = manifest.getInputs();
  for (int named : {problem.a, problem.b, problem.c.value_or(problem.a)})
    std::erase(inputs, named);
  if (inputs.size() != 1 ||
      manifest.buffers[inputs[0]].type != manifest.buffers[problem.d].type)
    fail("the epilogue '", problem.epilogue,
         "' needs one more input, of the result's type");
  return inputs[0];
}

Gemm::Gemm(const Manifest &manifest, const Bindings &bindings) {
  if (!manifest.problem)
    fail("the function is not one matrix product");
  const Problem &problem = *manifest.problem;
  hasGelu = problem.epilogue == "bias_gelu";
  bool hasBias = hasGelu || problem.epilogue == "bias";
  if (!hasBias && problem.epilogue != "none")
    fail("the product has the epilogue '", problem.epilogue, "'");
  batch = problem.batch.evaluate(bindings);
  m = problem.n.evaluate(bindings);
  n = problem.m.evaluate(bindings);
  k = problem.k.evaluate(bindings);
  if (countElements({batch, m, n, k}) == 0)
    fail("the product is empty");
  accumulator = problem.accumulator;
  allowsTf32 = problem.allowsTf32;

  auto find = [&](int buffer, int64_t rows, int64_t columns, char layout) {
    return findMatrix(manifest, bindings, buffer, batch, rows, columns,
                      layout == 't');
  };
  left = find(problem.b, m, k, problem.layout[1]);
  right = find(problem.a, k, n, problem.layout[0]);
  d = find(problem.d, m, n, 'n');
  if (problem.c)
    c = find(*problem.c, m, n, 'n');
  if (hasBias)
    bias = findMatrix(manifest, bindings, findBias(manifest), 1, m, 1, false);
  if (batch > 1 && d.batchStride == 0)
    fail("the result has room for one matrix, not for ", batch);
}

std::byte *Gemm::Matrix::getAddress(std::span<std::byte *const> buffers) const {
  return buffers[buffer] + offset * getByteWidth(type);
}

int64_t Gemm::Matrix::locate(int64_t batch, int64_t row, int64_t column) const {
  if (isTransposed)
    std::swap(row, column);
  return batch * batchStride + column * columnStride + row;
}

} // namespace heddle::runtime
