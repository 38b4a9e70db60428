// Host arrays, and the random numbers that fill them.

#include "runtime/bundle/Array.h"

#include "support/Message.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace heddle::runtime {

int64_t countElements(const std::vector<int64_t> &shape) {
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; }))
    fail("the shape ", formatList(shape), " has a negative size");
  if (std::ranges::count(shape, 0))
    return 0;
  int64_t count = 1;
  for (int64_t size : shape)
    if (__builtin_mul_overflow(count, size, &count) || count > 1LL << 56)
      fail("the shape ", formatList(shape), " is too large for any memory");
  return count;
}

std::vector<int64_t> getCoordinates(const std::vector<int64_t> &shape,
                                    int64_t index) {
  std::vector<int64_t> coordinates(shape.size());
  for (size_t dimension = shape.size(); dimension-- > 0;) {
    coordinates[dimension] = index % shape[dimension];
    index /= shape[dimension];
  }
  return coordinates;
}

Array::Array(ElementType type, std::vector<int64_t> shape)
    : type(type), shape(std::move(shape)),
      bytes(countElements(this->shape) * getByteWidth(type)) {}

int64_t Array::size() const { return bytes.size() / getByteWidth(type); }

double Array::get(int64_t index) const {
  return loadElement(type, &bytes[index * getByteWidth(type)]);
}

void Array::set(int64_t index, double value) {
  storeElement(type, &bytes[index * getByteWidth(type)], value);
}

// An element is one of 65536 equally likely outcomes, and one 64-bit hash draws
// four of them. A large array is then a table look-up for each element. All the
// arithmetic is exact, so no math library has a say in the bits. Bundles store
// reference values for these inputs: a change here changes their format.
namespace {

constexpr int kOutcomes = 1 << 16;

/// The `counter`th number of the SplitMix64 stream that starts at `seed`.
uint64_t hash(uint64_t seed, uint64_t counter) {
  uint64_t x = seed + (counter + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

uint16_t drawOutcome(uint64_t stream, uint64_t index) {
  return hash(stream, index / 4) >> index % 4 * 16;
}

double getValue(Distribution distribution, ElementType type, uint16_t outcome) {
  if (type == ElementType::I1)
    return outcome % 2;
  bool isSmall = distribution == Distribution::SmallIntegers;
  if (type == ElementType::F8E8M0FNU)
    return std::ldexp(1, isSmall ? outcome % 2 : outcome % 5 - 2);
  if (isSmall && type != ElementType::I2)
    return outcome % 5 - 2;
  if (getBitWidth(type) < 8) {
    auto bits = static_cast<std::byte>(outcome % (1 << getBitWidth(type)));
    return loadElement(type, &bits);
  }
  if (!isFloat(type))
    return outcome % 256 - 128;
  // Twelve uniform numbers sum to a variance of 1 and very nearly a normal
  // distribution. Outcomes pair up with opposite signs, for a mean of 0.
  int64_t sum = -(6LL << 48);
  for (int term = 0; term < 12; ++term)
    sum += hash(0, outcome / 2 * 12 + term) >> 16;
  return (outcome % 2 ? -sum : sum) * 0x1p-48;
}

/// A range may hold more values than there are outcomes, so each element takes
/// a whole hash.
double drawInRange(std::array<int64_t, 2> range, uint64_t stream,
                   uint64_t index) {
  uint64_t count = uint64_t(range[1]) - range[0] + 1;
  return int64_t(range[0] + hash(stream, index) % std::max<uint64_t>(count, 1));
}

Adjustment findAdjustment(const RandomInputs &random, int input) {
  auto found = std::ranges::find(random.adjustments, input, &Adjustment::input);
  return found == random.adjustments.end() ? Adjustment() : *found;
}

/// Before it is rounded to `type`.
double draw(const RandomInputs &random, int input, ElementType type,
            int64_t index) {
  uint64_t stream = hash(random.seed, input);
  Adjustment adjustment = findAdjustment(random, input);
  return std::ldexp(
      adjustment.range
          ? drawInRange(*adjustment.range, stream, index)
          : getValue(random.distribution, type, drawOutcome(stream, index)),
      adjustment.exponent);
}

template <int Width>
void fillFromTable(Array &array, const Array &table, uint64_t stream) {
  std::byte *to = array.bytes.data();
  const std::byte *from = table.bytes.data();
  auto copy = [&](int64_t index, uint16_t outcome) {
    std::memcpy(to + index * Width, from + outcome * Width, Width);
  };
  int64_t size = array.size(), index = 0;
  for (; index + 4 <= size; index += 4) {
    uint64_t outcomes = hash(stream, index / 4);
    for (int lane = 0; lane < 4; ++lane)
      copy(index + lane, outcomes >> lane * 16);
  }
  for (; index < size; ++index)
    copy(index, drawOutcome(stream, index));
}

} // namespace

double RandomInputs::getElement(int input, ElementType type,
                                int64_t index) const {
  std::byte element[8];
  storeElement(type, element, draw(*this, input, type, index));
  return loadElement(type, element);
}

Array RandomInputs::getArray(int input, ElementType type,
                             std::vector<int64_t> shape) const {
  Array array(type, std::move(shape));
  Adjustment adjustment = findAdjustment(*this, input);
  if (array.size() < kOutcomes || adjustment.range) {
    for (int64_t index = 0; index < array.size(); ++index)
      array.set(index, draw(*this, input, type, index));
    return array;
  }

  Array table(type, {kOutcomes});
  for (int outcome = 0; outcome < kOutcomes; ++outcome)
    table.set(outcome, std::ldexp(getValue(distribution, type, outcome),
                                  adjustment.exponent));
  int width = getByteWidth(type);
  auto *fill = width == 1   ? fillFromTable<1>
               : width == 2 ? fillFromTable<2>
               : width == 4 ? fillFromTable<4>
                            : fillFromTable<8>;
  fill(array, table, hash(seed, input));
  return array;
}

} // namespace heddle::runtime
