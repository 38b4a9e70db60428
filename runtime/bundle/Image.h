// A buffer as it lies in a device's memory.
//
// A caller's arrays are dense, but a memref may have gaps. With strides [4, 1]
// and offset 1, the image of the 2x3 array [[a, b, c], [d, e, f]] is
//
//     ? a b c ? d e f
//
// where each `?` is poison.

#ifndef HEDDLE_RUNTIME_BUNDLE_IMAGE_H
#define HEDDLE_RUNTIME_BUNDLE_IMAGE_H

#include "runtime/bundle/Manifest.h"

#include <compare>
#include <span>

namespace heddle::runtime {

/// A `Buffer`, once the sizes are known.
struct ImageLayout {
  /// Throws if an element would lie before the buffer's address.
  ImageLayout(const Buffer &buffer, const Bindings &bindings);

  /// Whether the image has just the bytes of the dense array.
  bool isDense() const;

  /// Where the element of a row-major index lies, in elements.
  int64_t getPosition(int64_t index) const;

  /// Leaves the gaps as they were.
  void pack(const Array &array, std::span<std::byte> image) const;
  Array unpack(std::span<const std::byte> image) const;

  auto operator<=>(const ImageLayout &) const = default;

  ElementType type;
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
