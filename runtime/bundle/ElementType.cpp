// Converts elements to and from `double`, the same way on every machine.

#include "runtime/bundle/ElementType.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

namespace heddle::runtime {
namespace {

static_assert(std::endian::native == std::endian::little,
              "host images are copied to little-endian GPUs byte for byte");

/// A binary floating-point format of 16 bits or fewer.
struct SmallFloat {
  enum class Specials {
    /// The largest exponent is kept for infinities and NaNs.
    Ieee,
    /// No infinity; all ones is NaN.
    Finite,
    /// No infinity; the pattern of negative zero is NaN.
    FiniteUnsignedZero,
    /// Every pattern is a number.
    None,
  };

  uint32_t getSignBit() const { return 1U << (exponentBits + fractionBits); }
  uint32_t getLargestFinite() const;
  double decode(uint32_t bits) const;
  uint32_t encode(double value) const;

  int exponentBits = 0;
  int fractionBits = 0;
  int bias = 0;
  Specials specials = Specials::Ieee;
};
using enum SmallFloat::Specials;

uint32_t SmallFloat::getLargestFinite() const {
  uint32_t allOnes = getSignBit() - 1;
  if (specials == Ieee)
    return allOnes - (1U << fractionBits);
  return specials == Finite ? allOnes - 1 : allOnes;
}

double SmallFloat::decode(uint32_t bits) const {
  uint32_t magnitude = bits & (getSignBit() - 1);
  double sign = bits & getSignBit() ? -1 : 1;
  if (specials == Ieee && magnitude == getLargestFinite() + 1)
    return sign * std::numeric_limits<double>::infinity();
  if (magnitude > getLargestFinite() ||
      (specials == FiniteUnsignedZero && bits == getSignBit()))
    return std::numeric_limits<double>::quiet_NaN();

  int exponent = std::max<int>(magnitude >> fractionBits, 1);
  uint32_t significand = magnitude - ((exponent - 1) << fractionBits);
  uint64_t unitExponent = 1023 + exponent - bias - fractionBits;
  return sign * significand * std::bit_cast<double>(unitExponent << 52);
}

uint32_t SmallFloat::encode(double value) const {
  uint32_t sign = std::signbit(value) ? getSignBit() : 0;
  uint32_t nan =
      specials == FiniteUnsignedZero ? getSignBit() : sign | (getSignBit() - 1);
  if (std::isnan(value))
    return specials == None ? getLargestFinite() : nan;

  auto bits = std::bit_cast<uint64_t>(std::fabs(value));
  int exponent = static_cast<int>(bits >> 52) - 1023 + bias;
  uint64_t significand = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
  // A subnormal result keeps fewer bits.
  int dropped = std::min(52 - fractionBits + std::max(1 - exponent, 0), 63);
  uint64_t isOdd = significand >> dropped & 1;
  uint64_t kept =
      (significand + (1ULL << (dropped - 1)) - 1 + isOdd) >> dropped;
  // The hidden bit, and any carry from rounding, add to the exponent field.
  uint64_t magnitude = ((std::max(exponent, 1) - 1) << fractionBits) + kept;

  if (specials == None)
    return sign | std::min<uint64_t>(magnitude, getLargestFinite());
  if (magnitude > getLargestFinite())
    return specials == Ieee ? sign | (getLargestFinite() + 1) : nan;
  if (magnitude == 0 && specials == FiniteUnsignedZero)
    return 0;
  return sign | magnitude;
}

// An f8E8M0FNU is an exponent alone, with no sign and no zero.
constexpr int kScaleBias = 127, kScaleNaN = 255;

double decodeScale(uint8_t code) {
  return code == kScaleNaN ? std::numeric_limits<double>::quiet_NaN()
                           : std::ldexp(1, code - kScaleBias);
}

uint8_t encodeScale(double value) {
  // Half of the fraction's range carries into the exponent from 1.5 upwards.
  uint64_t bits = std::bit_cast<uint64_t>(std::fabs(value)) + (1ULL << 51);
  return std::clamp(static_cast<int>(bits >> 52) - 1023 + kScaleBias, 0,
                    kScaleNaN);
}

struct Description {
  std::string_view name;
  int bits;
  SmallFloat format = {};
};

/// In the order of `ElementType`.
constexpr Description kTypes[] = {
    {"f16", 16, {5, 10, 15, Ieee}},
    {"bf16", 16, {8, 7, 127, Ieee}},
    {"f32", 32},
    {"f64", 64},
    {"f8E4M3FN", 8, {4, 3, 7, Finite}},
    {"f8E5M2", 8, {5, 2, 15, Ieee}},
    {"f8E4M3FNUZ", 8, {4, 3, 8, FiniteUnsignedZero}},
    {"f8E5M2FNUZ", 8, {5, 2, 16, FiniteUnsignedZero}},
    {"f8E8M0FNU", 8},
    {"f4E2M1FN", 4, {2, 1, 1, None}},
    {"i1", 1},
    {"i2", 2},
    {"i4", 4},
    {"i8", 8},
    {"i16", 16},
    {"i32", 32},
    {"i64", 64},
};

const Description &describe(ElementType type) {
  return kTypes[static_cast<int>(type)];
}

template <typename T>
T load(const std::byte *from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void store(std::byte *to, T value) {
  std::memcpy(to, &value, sizeof value);
}

/// Saturates, and takes NaN to zero.
template <typename T>
T roundToInteger(double value) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(value))
    return 0;
  if (value >= static_cast<double>(Limits::max()))
    return Limits::max();
  return std::nearbyint(std::max<double>(value, Limits::min()));
}

} // namespace

std::string_view getName(ElementType type) { return describe(type).name; }

std::optional<ElementType> parseElementType(std::string_view name) {
  for (const Description &type : kTypes)
    if (type.name == name)
      return static_cast<ElementType>(&type - kTypes);
  return std::nullopt;
}

int getByteWidth(ElementType type) { return (getBitWidth(type) + 7) / 8; }

int getBitWidth(ElementType type) { return describe(type).bits; }

int getPacking(ElementType type) {
  return type == ElementType::I1 ? 1 : std::max(8 / getBitWidth(type), 1);
}

bool isFloat(ElementType type) { return type < ElementType::I1; }

double loadElement(ElementType type, const std::byte *from) {
  switch (type) {
  case ElementType::F16:
  case ElementType::BF16:
    return describe(type).format.decode(load<uint16_t>(from));
  case ElementType::F32:
    return load<float>(from);
  case ElementType::F64:
    return load<double>(from);
  case ElementType::F8E8M0FNU:
    return decodeScale(load<uint8_t>(from));
  case ElementType::I1:
    // The whole byte, so that poison does not read as true.
    return load<uint8_t>(from);
  case ElementType::I2:
  case ElementType::I4: {
    int spare = 8 - getBitWidth(type);
    return static_cast<int8_t>(load<uint8_t>(from) << spare) >> spare;
  }
  case ElementType::I8:
    return load<int8_t>(from);
  case ElementType::I16:
    return load<int16_t>(from);
  case ElementType::I32:
    return load<int32_t>(from);
  case ElementType::I64:
    return load<int64_t>(from);
  default:
    return describe(type).format.decode(load<uint8_t>(from));
  }
}

void storeElement(ElementType type, std::byte *to, double value) {
  switch (type) {
  case ElementType::F16:
  case ElementType::BF16:
    return store<uint16_t>(to, describe(type).format.encode(value));
  case ElementType::F32:
    return store<float>(to, value);
  case ElementType::F64:
    return store(to, value);
  case ElementType::F8E8M0FNU:
    return store(to, encodeScale(value));
  case ElementType::I1:
    return store<uint8_t>(to, value > 0.5);
  case ElementType::I2:
  case ElementType::I4: {
    int half = 1 << (getBitWidth(type) - 1);
    int number = std::clamp(roundToInteger<int32_t>(value), -half, half - 1);
    return store<uint8_t>(to, number & (2 * half - 1));
  }
  case ElementType::I8:
    return store(to, roundToInteger<int8_t>(value));
  case ElementType::I16:
    return store(to, roundToInteger<int16_t>(value));
  case ElementType::I32:
    return store(to, roundToInteger<int32_t>(value));
  case ElementType::I64:
    return store(to, roundToInteger<int64_t>(value));
  default:
    return store<uint8_t>(to, describe(type).format.encode(value));
  }
}

std::byte getPoisonByte(ElementType type) {
  if (!isFloat(type))
    return std::byte{0xa5};
  return describe(type).format.specials == FiniteUnsignedZero ? std::byte{0x80}
                                                              : std::byte{0xff};
}

} // namespace heddle::runtime
