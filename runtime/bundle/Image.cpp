// Copies dense arrays into strided images, and back.

#include "runtime/bundle/Image.h"

#include "support/Message.h"

#include <cstring>

namespace heddle::runtime {
namespace {

/// Calls `copy(arrayByte, imageByte, bytes)` for each run of elements that is
/// contiguous in both.
template <typename Copy>
void forEachRun(const ImageLayout &layout, Copy copy) {
  int64_t count = countElements(layout.shape), run = 1;
  size_t outer = layout.shape.size();
  while (outer > 0 &&
         (layout.strides[outer - 1] == run || layout.shape[outer - 1] == 1))
    run *= layout.shape[--outer];

  int64_t width = getByteWidth(layout.type), position = layout.offset;
  std::vector<int64_t> coordinates(outer);
  for (int64_t index = 0; index < count; index += run) {
    copy(index * width, position * width, run * width);
    for (size_t dimension = outer; dimension-- > 0;) {
      position += layout.strides[dimension];
      if (++coordinates[dimension] < layout.shape[dimension])
        break;
      position -= layout.strides[dimension] * layout.shape[dimension];
      coordinates[dimension] = 0;
    }
  }
}

/// The position of the buffer's first (`Min`) or last (`Max`) element.
Expr getExtreme(const Buffer &buffer, Expr::Op which) {
  using enum Expr::Op;
  Expr position = buffer.offset;
  for (size_t i = 0; i < buffer.shape.size(); ++i) {
    Expr reach(Mul, Expr(Add, buffer.shape[i], -1), buffer.strides[i]);
    position = Expr(Add, position, Expr(which, reach, 0));
  }
  return position;
}

} // namespace

Expr getImageBytes(const Buffer &buffer) {
  using enum Expr::Op;
  if (buffer.strides == std::vector<Expr>{1} && buffer.offset == 0)
    return {Mul, buffer.shape[0], getByteWidth(buffer.type)};
  Expr bytes(Mul, Expr(Add, getExtreme(buffer, Max), 1),
             getByteWidth(buffer.type));
  for (const Expr &size : buffer.shape)
    if (Expr hasElements(Min, size, 1); hasElements != Expr(1))
      bytes = Expr(Mul, bytes, hasElements);
  return bytes;
}

std::vector<int64_t> evaluate(std::span<const Expr> exprs,
                              const Bindings &bindings) {
  std::vector<int64_t> values;
  for (const Expr &expr : exprs)
    values.push_back(expr.evaluate(bindings));
  return values;
}

ImageLayout::ImageLayout(const Buffer &buffer, const Bindings &bindings)
    : type(buffer.type), shape(evaluate(buffer.shape, bindings)),
      strides(evaluate(buffer.strides, bindings)),
      offset(buffer.offset.evaluate(bindings)),
      bytes(getImageBytes(buffer).evaluate(bindings)) {
  if (countElements(shape) > 0 &&
      getExtreme(buffer, Expr::Op::Min).evaluate(bindings) < 0)
    fail("with strides ", formatList(strides), " and offset ", offset, ", '",
         buffer.name, "' has elements before its address");
}

bool ImageLayout::isDense() const {
  int64_t run = 1;
  for (size_t dimension = shape.size(); dimension-- > 0;) {
    if (shape[dimension] != 1 && strides[dimension] != run)
      return false;
    run *= shape[dimension];
  }
  return offset == 0;
}

int64_t ImageLayout::getPosition(int64_t index) const {
  int64_t position = offset;
  for (size_t dimension = shape.size(); dimension-- > 0;) {
    position += index % shape[dimension] * strides[dimension];
    index /= shape[dimension];
  }
  return position;
}

void ImageLayout::pack(const Array &array, std::span<std::byte> image) const {
  forEachRun(*this, [&](int64_t arrayByte, int64_t imageByte, int64_t bytes) {
    std::memcpy(&image[imageByte], &array.bytes[arrayByte], bytes);
  });
}

Array ImageLayout::unpack(std::span<const std::byte> image) const {
  Array array(type, shape);
  forEachRun(*this, [&](int64_t arrayByte, int64_t imageByte, int64_t bytes) {
    std::memcpy(&array.bytes[arrayByte], &image[imageByte], bytes);
  });
  return array;
}

} // namespace heddle::runtime
