// Interval arithmetic that stays exact wherever a double can.

#include "verify/reference/Interval.h"

#include "llvm/ADT/APFloat.h"

#include <algorithm>
#include <cfloat>
#include <stdexcept>

using heddle::runtime::ElementType;

namespace heddle::reference {

Interval::Interval(double low, double high) : low(low), high(high) {
  if (std::isnan(low) != std::isnan(high))
    *this = unknown();
}

double Interval::getRadius() const {
  double middle = getMiddle();
  return std::max(middle - low, high - middle);
}

Interval join(Interval a, Interval b) {
  if (std::isnan(a.low) || std::isnan(b.low))
    return {a.low, b.low};
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

/// Holds `rounded + error`, where the error is less than one step.
static Interval enclose(double rounded, double error) {
  if (error == 0 || !std::isfinite(rounded))
    return rounded;
  return join(rounded, std::nextafter(rounded, std::copysign(HUGE_VAL, error)));
}

Interval operator-(Interval a) { return {-a.high, -a.low}; }

Interval operator+(Interval a, Interval b) {
  return mapEnds(a, b, [](double x, double y) {
    // Knuth's two-sum gives the rounding error exactly.
    double sum = x + y, partOfY = sum - x;
    return enclose(sum, (x - (sum - partOfY)) + (y - partOfY));
  });
}

Interval operator*(Interval a, Interval b) {
  return mapEnds(a, b, [](double x, double y) {
    double product = x * y;
    return enclose(product, std::fma(x, y, -product));
  });
}

Interval abs(Interval a) {
  Interval ends = mapEnds(a, [](double x) { return std::fabs(x); });
  return a.contains(0) ? join(ends, 0) : ends;
}

Interval roundTo(ElementType type, Interval a) {
  // It has no sign, so its rounding keeps the order only of magnitudes.
  if (type == ElementType::F8E8M0FNU)
    a = abs(a);
  Interval rounded = mapEnds(a, [&](double x) {
    std::byte bits[sizeof(double)];
    runtime::storeElement(type, bits, x);
    return runtime::loadElement(type, bits);
  });
  // A type with no infinity overflows to NaN, at both ends of a wide interval.
  return std::isnan(rounded.low) && a.contains(0) ? Interval::unknown()
                                                  : rounded;
}

double roundInMode(ElementType type, int mode, double value) {
  using llvm::APFloat;
  using enum llvm::RoundingMode;
  constexpr llvm::RoundingMode kModes[] = {NearestTiesToEven, TowardNegative,
                                           TowardPositive, TowardZero,
                                           NearestTiesToAway};
  APFloat number(value);
  bool isInexact = false;
  number.convert(type == ElementType::F32    ? APFloat::IEEEsingle()
                 : type == ElementType::BF16 ? APFloat::BFloat()
                                             : APFloat::IEEEhalf(),
                 kModes[mode], &isInexact);
  return number.convertToDouble();
}

Interval widenToTf32(Interval a) {
  constexpr int kFractionBits = 10;
  return mapEnds(a, [](double x) -> Interval {
    if (x == 0 || !std::isfinite(x))
      return x;
    int exponent = std::max(std::ilogb(x), FLT_MIN_EXP - 1);
    double step = std::ldexp(1, exponent - kFractionBits);
    return {std::floor(x / step) * step, std::ceil(x / step) * step};
  });
}

Interval wrapInteger(int64_t value, int width) {
  if (width == 1)
    return double(value & 1);
  value = int64_t(uint64_t(value) << (64 - width)) >> (64 - width);
  auto nearest = double(value);
  return nearest < 0x1p63 && int64_t(nearest) == value ? nearest
                                                       : Interval::unknown();
}

FloatFormat getFloatFormat(ElementType type) {
  switch (type) {
  case ElementType::F16:
    return {0x1p-10, 0x1p-14, 65504};
  case ElementType::BF16:
    return {0x1p-7, FLT_MIN, 0x1.fep127};
  case ElementType::F32:
    return {FLT_EPSILON, FLT_MIN, FLT_MAX};
  case ElementType::F64:
    return {DBL_EPSILON, DBL_MIN, DBL_MAX};
  case ElementType::F8E4M3FN:
    return {0x1p-3, 0x1p-6, 448};
  case ElementType::F8E5M2:
    return {0x1p-2, 0x1p-14, 57344};
  case ElementType::F8E4M3FNUZ:
    return {0x1p-3, 0x1p-7, 240};
  case ElementType::F8E5M2FNUZ:
    return {0x1p-2, 0x1p-15, 57344};
  case ElementType::F8E8M0FNU:
    return {1, 0x1p-127, 0x1p127};
  case ElementType::F4E2M1FN:
    return {0.5, 1, 6};
  default:
    throw std::logic_error("an integer type has no float format");
  }
}

} // namespace heddle::reference
