// Dot products in double precision, with what it takes to bound them.

#include "verify/reference/Sum.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cstring>

namespace heddle::reference {

/// The exponent of the lowest set bit of a finite number that is not 0.
static int findLowestBit(double value) {
  constexpr int kFractionBits = DBL_MANT_DIG - 1;
  auto bits = std::bit_cast<uint64_t>(std::fabs(value));
  int exponent = std::max<int>(bits >> kFractionBits, 1) - (DBL_MAX_EXP - 1);
  return exponent - kFractionBits +
         std::countr_zero(bits | uint64_t{1} << kFractionBits);
}

/// No fp8 has more than 3 bits of fraction.
static bool mayBeFp8(Interval value) {
  auto fits = [](double x) {
    return x == 0 || !std::isfinite(x) || std::ilogb(x) - findLowestBit(x) <= 3;
  };
  return !value.isExact() || fits(value.low);
}

Factors::Factors(std::span<const Interval> values, Precision precision)
    : middles(values.size()) {
  if (precision.fp8Step > 0 &&
      (precision.isScaled || std::ranges::all_of(values, mayBeFp8)))
    for (Interval value : values) {
      // No subnormal is below an eighth of its type's smallest normal number.
      double x = value.isFinite() ? abs(value).high : 0;
      fp8Magnitudes.push_back(
          precision.isScaled ? x : std::max(x, std::min(8 * x, 0x1p-6)));
      largestFp8 = std::max(largestFp8, fp8Magnitudes.back());
    }
  for (size_t i = 0; i < values.size(); ++i) {
    Interval value = values[i];
    if (!value.isExact()) {
      radii.resize(values.size());
      radii[i] = value.isFinite() ? value.getRadius() : HUGE_VAL;
      middles[i] = value.isFinite() ? value.getMiddle() : 0;
      continue;
    }
    middles[i] = value.low;
    if (!value.isFinite())
      hasInfinityOrNan = true;
    else if (value.low != 0)
      lowestBit = std::min(lowestBit, findLowestBit(value.low));
    else
      ++zeros;
  }
}

namespace {

struct Dot {
  double total = 0, magnitude = 0;
};

/// The lanes fix the order of the additions, so the compiler may vectorize them
/// and every machine gets the same bits.
Dot computeDot(std::span<const double> lhs, std::span<const double> rhs) {
  constexpr size_t kLanes = 8;
  using Lanes = double __attribute__((ext_vector_type(kLanes)));
  Lanes totals = 0, magnitudes = 0;
  size_t i = 0;
  for (; i + kLanes <= lhs.size(); i += kLanes) {
    Lanes x, y;
    std::memcpy(&x, &lhs[i], sizeof x);
    std::memcpy(&y, &rhs[i], sizeof y);
    Lanes products = x * y;
    totals += products;
    magnitudes += __builtin_elementwise_abs(products);
  }
  Dot dot;
  for (size_t lane = 0; lane < kLanes; ++lane) {
    dot.total += totals[lane];
    dot.magnitude += magnitudes[lane];
  }
  for (; i < lhs.size(); ++i) {
    double product = lhs[i] * rhs[i];
    dot.total += product;
    dot.magnitude += std::fabs(product);
  }
  return dot;
}

} // namespace

Sum::Sum(Interval initial, Precision precision) : fp8Step(precision.fp8Step) {
  if (!initial.isExact()) {
    radius = initial.isFinite() ? initial.getRadius() : HUGE_VAL;
    total = initial.isFinite() ? initial.getMiddle() : 0;
  } else {
    total = initial.low;
    hasInfinityOrNan = !initial.isFinite();
    if (total != 0 && !hasInfinityOrNan)
      lowestBit = findLowestBit(total);
  }
  magnitude = std::fabs(total);
}

void Sum::addProducts(const Factors &lhs, const Factors &rhs) {
  Dot dot = computeDot(lhs.middles, rhs.middles);
  total += dot.total;
  magnitude += dot.magnitude;
  terms += std::ssize(lhs.middles) - std::max(lhs.zeros, rhs.zeros);
  lowestBit = std::min(lowestBit, lhs.lowestBit + rhs.lowestBit);
  hasInfinityOrNan |= lhs.hasInfinityOrNan || rhs.hasInfinityOrNan;

  if (!lhs.fp8Magnitudes.empty() && !rhs.fp8Magnitudes.empty()) {
    fp8Magnitude += computeDot(lhs.fp8Magnitudes, rhs.fp8Magnitudes).magnitude;
    largestFp8Product =
        std::max(largestFp8Product, lhs.largestFp8 * rhs.largestFp8);
  }
  if (!lhs.radii.empty())
    radius += computeDot(lhs.radii, rhs.middles).magnitude;
  if (!rhs.radii.empty())
    radius += computeDot(lhs.middles, rhs.radii).magnitude;
  if (!lhs.radii.empty() && !rhs.radii.empty())
    radius += computeDot(lhs.radii, rhs.radii).magnitude;
}

bool Sum::isTotalExact() const {
  return radius == 0 && magnitude < std::ldexp(1, lowestBit + DBL_MANT_DIG);
}

Interval Sum::getFloat(runtime::ElementType accumulator) const {
  // Infinities and NaNs give the same result in any order.
  if (hasInfinityOrNan && radius == 0)
    return total;
  FloatFormat format = getFloatFormat(accumulator);
  double largestPartial = (magnitude + std::fabs(total)) / 2 + radius;

  double quantum = std::ldexp(1, lowestBit);
  double step = double(std::min(fp8Step, terms));
  bool isStepExact =
      std::min(step * largestFp8Product, fp8Magnitude) < 0x1p14 * quantum;
  double stepError =
      isStepExact && radius == 0 ? 0 : getFp8StepLoss(step) * fp8Magnitude;
  if (isTotalExact() && stepError == 0 && rescalings == 0 &&
      quantum >= format.smallestNormal &&
      largestPartial < std::min(2 * quantum / format.epsilon, format.largest))
    return total;

  // One more step pays for rounding all the products. The doubles above were
  // rounded too, and a kernel may flush what is subnormal.
  // A rescaling loses up to 4 units in its exponential, and 1 in its product.
  double steps = terms + 1 + 5 * rescalings;
  double growth = std::expm1(steps * (format.epsilon + 2 * DBL_EPSILON));
  double error = growth * largestPartial + (1 + growth) * stepError +
                 2 * steps * format.smallestNormal;
  if (!(largestPartial + error <= format.largest))
    return Interval::unknown();
  error += radius;
  return roundTo(accumulator, total + Interval(-error, error));
}

Interval Sum::getInteger(int width) const {
  if (!(magnitude + radius < std::ldexp(1, DBL_MANT_DIG - 2)))
    return Interval::unknown();
  if (radius == 0)
    return wrapInteger(int64_t(total), width);
  Interval range(std::ceil(total - radius), std::floor(total + radius));
  double limit = std::ldexp(1, width - 1);
  return -limit <= range.low && range.high < limit && width > 1
             ? range
             : Interval::unknown();
}

} // namespace heddle::reference
