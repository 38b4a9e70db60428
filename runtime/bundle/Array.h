// Arrays on the host.

#ifndef HEDDLE_RUNTIME_BUNDLE_ARRAY_H
#define HEDDLE_RUNTIME_BUNDLE_ARRAY_H

#include "runtime/bundle/ElementType.h"

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace heddle::runtime {

/// Dense, in row-major order. No two elements share a byte.
struct Array {
  /// All zeros.
  Array(ElementType type, std::vector<int64_t> shape);

  int64_t size() const;
  double get(int64_t index) const;
  void set(int64_t index, double value);

  ElementType type;
  std::vector<int64_t> shape;
  std::vector<std::byte> bytes;
};

/// Throws if a size is negative, or the product is beyond any memory.
int64_t countElements(const std::vector<int64_t> &shape);

/// The coordinates of a row-major index.
std::vector<int64_t> getCoordinates(const std::vector<int64_t> &shape,
                                    int64_t index);

enum class Distribution {
  /// Mean 0 and variance 1; for an integer type, uniform over an i8's range.
  /// A type narrower than a byte takes each of its values alike, and an
  /// f8E8M0FNU is 1/4 to 4.
  Normal,
  /// -2 to 2. Products and their sums are then exact in f32, in any order.
  /// An f8E8M0FNU is 1 or 2.
  SmallIntegers,
};

/// How one input departs from the distribution, to suit what a function does
/// with it.
struct Adjustment {
  /// A position among the inputs.
  int input = 0;
  /// If it is given, the elements are integers from the first to the second.
  std::optional<std::array<int64_t, 2>> range;
  /// A float is then multiplied by 2 to this power.
  int exponent = 0;
};

/// Random inputs. Each element is a pure function of the seed, the input's
/// position and the element's index, so a sample of a huge input costs no more
/// than the sample, and every machine draws the same bits.
struct RandomInputs {
  /// The element's value, already rounded to `type`.
  double getElement(int input, ElementType type, int64_t index) const;
  Array getArray(int input, ElementType type, std::vector<int64_t> shape) const;

  uint64_t seed = 0;
  Distribution distribution = Distribution::Normal;
  std::vector<Adjustment> adjustments = {};
};

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_BUNDLE_ARRAY_H
