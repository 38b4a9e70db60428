// A buffer as it lies in a device's memory.
//
// A caller's arrays are dense, but a memref may have gaps. With strides [4, 1]
// and offset 1, the image of the 2x3 array [[a, b, c], [d, e, f]] is
//
//     ? a b c ? d e f
//
// where each `?` is poison.
//
// An argument or a result of i4, i2 or f4E2M1FN is dense and *packed*, low bits
// first. The image of the 3x1 array [[1], [2], [3]] of i4 is 0x21, 0x03.

#ifndef HEDDLE_RUNTIME_BUNDLE_IMAGE_H
#define HEDDLE_RUNTIME_BUNDLE_IMAGE_H

#include "runtime/bundle/Manifest.h"

#include <compare>
#include <span>

namespace heddle::runtime {

/// How many of the buffer's elements share a byte. Those of the buffers that
/// the compiler adds never do.
int getPacking(const Buffer &buffer);

/// A `Buffer`, once the sizes are known.
struct ImageLayout {
  /// Throws if an element would lie before the buffer's address.
  ImageLayout(const Buffer &buffer, const Bindings &bindings);

  /// Whether the image has the elements in row-major order, with no gaps.
  bool isDense() const;

  /// Where the element of a row-major index lies, in elements.
  int64_t getPosition(int64_t index) const;

  /// The element of a row-major index.
  double get(std::span<const std::byte> image, int64_t index) const;

  /// Leaves the gaps as they were.
  void pack(const Array &array, std::span<std::byte> image) const;
  Array unpack(std::span<const std::byte> image) const;

  auto operator<=>(const ImageLayout &) const = default;

  ElementType type;
  int packing;
  std::vector<int64_t> shape;
  /// In elements, as is `offset`.
  std::vector<int64_t> strides;
  int64_t offset;
  /// From the buffer's address to the end of its last element.
  int64_t bytes;
};

/// `ImageLayout::bytes`, before the sizes are known.
Expr getImageBytes(const Buffer &buffer);

std::vector<int64_t> evaluate(std::span<const Expr> exprs,
                              const Bindings &bindings);

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_BUNDLE_IMAGE_H
