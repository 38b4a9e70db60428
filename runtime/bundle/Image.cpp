// Copies dense arrays into strided images, and back.

#include "runtime/bundle/Image.h"

#include "support/Message.h"

#include <algorithm>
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

/// An element of a packed image, in the low bits of a byte.
std::byte getPackedBits(const ImageLayout &layout,
                        std::span<const std::byte> image, int64_t index) {
  int bits = getBitWidth(layout.type);
  return image[index / layout.packing] >> index % layout.packing * bits &
         static_cast<std::byte>((1 << bits) - 1);
}

} // namespace

int getPacking(const Buffer &buffer) {
  bool isAdded = buffer.role == Buffer::Role::Scratch ||
                 buffer.role == Buffer::Role::Constant;
  return isAdded ? 1 : getPacking(buffer.type);
}

Expr getImageBytes(const Buffer &buffer) {
  using enum Expr::Op;
  if (int packing = getPacking(buffer); packing > 1) {
    Expr count = 1;
    for (const Expr &size : buffer.shape)
      count = Expr(Mul, count, size);
    return {CeilDiv, count, packing};
  }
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
    : type(buffer.type), packing(getPacking(buffer)),
      shape(evaluate(buffer.shape, bindings)),
      strides(evaluate(buffer.strides, bindings)),
      offset(buffer.offset.evaluate(bindings)),
      bytes(getImageBytes(buffer).evaluate(bindings)) {
  if (countElements(shape) > 0 &&
      getExtreme(buffer, Expr::Op::Min).evaluate(bindings) < 0)
    fail("with strides ", formatList(strides), " and offset ", offset, ", '",
         buffer.name, "' has elements before its address");
  if (packing > 1 && !isDense())
    fail("'", buffer.name, "' is of ", getName(type),
         " and so must be dense, but has strides ", formatList(strides),
         " and offset ", offset);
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

double ImageLayout::get(std::span<const std::byte> image, int64_t index) const {
  if (packing == 1)
    return loadElement(type, &image[getPosition(index) * getByteWidth(type)]);
  std::byte bits = getPackedBits(*this, image, index);
  return loadElement(type, &bits);
}

void ImageLayout::pack(const Array &array, std::span<std::byte> image) const {
  if (packing > 1) {
    int bits = getBitWidth(type);
    auto mask = static_cast<std::byte>((1 << bits) - 1);
    std::ranges::fill(image.first(bytes), std::byte{0});
    for (int64_t index = 0; index < std::ssize(array.bytes); ++index)
      image[index / packing] |= (array.bytes[index] & mask)
                                << index % packing * bits;
    return;
  }
  forEachRun(*this, [&](int64_t arrayByte, int64_t imageByte, int64_t bytes) {
    std::memcpy(&image[imageByte], &array.bytes[arrayByte], bytes);
  });
}

Array ImageLayout::unpack(std::span<const std::byte> image) const {
  Array array(type, shape);
  if (packing > 1) {
    for (int64_t index = 0; index < std::ssize(array.bytes); ++index)
      array.bytes[index] = getPackedBits(*this, image, index);
    return array;
  }
  forEachRun(*this, [&](int64_t arrayByte, int64_t imageByte, int64_t bytes) {
    std::memcpy(&array.bytes[arrayByte], &image[imageByte], bytes);
  });
  return array;
}

} // namespace heddle::runtime
