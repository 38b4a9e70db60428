// The values that a number may have in a right kernel.
//
// Right kernels differ in the order of their sums, so a result is a range and
// not a number. If a sum lies in [2049.9, 2050.1], its truncation to f16 lies
// in [2050, 2050]: rounding never changes the order of two numbers, so it is
// enough to round both ends. That element is exact again. From [2048.9, 2049.1]
// the same step gives [2048, 2050], and either is right.

#ifndef HEDDLE_VERIFY_REFERENCE_INTERVAL_H
#define HEDDLE_VERIFY_REFERENCE_INTERVAL_H

#include "runtime/bundle/ElementType.h"

#include <cmath>
#include <cstdint>

namespace heddle::reference {

/// Both ends are included. Integers are signed, except that an i1 is 0 or 1.
struct Interval {
  Interval(double value = 0) : low(value), high(value) {}
  /// Unknown if just one end is a NaN.
  Interval(double low, double high);
  /// Any value at all, NaN included.
  static Interval unknown() { return {-HUGE_VAL, HUGE_VAL}; }

  bool isUnknown() const { return low == -HUGE_VAL && high == HUGE_VAL; }
  /// A single value, which may be an infinity or a NaN.
  bool isExact() const { return !(low < high); }
  bool isFinite() const { return std::isfinite(low) && std::isfinite(high); }
  bool contains(double value) const { return low <= value && value <= high; }

  /// Of a finite interval. Both ends are within the radius of the middle.
  double getMiddle() const { return low + (high / 2 - low / 2); }
  double getRadius() const;

  double low, high;
};

/// The smallest interval that holds both.
Interval join(Interval a, Interval b);

/// The range of a function that is monotonic in each argument.
template <typename Function>
Interval mapEnds(Interval a, Function function) {
  if (a.isExact())
    return function(a.low);
  return a.isUnknown() ? a : join(function(a.low), function(a.high));
}

template <typename Function>
Interval mapEnds(Interval a, Interval b, Function function) {
  return mapEnds(a, [&](double x) {
    return mapEnds(b, [&](double y) { return function(x, y); });
  });
}

/// These hold the true result, before any rounding.
Interval operator-(Interval a);
Interval operator+(Interval a, Interval b);
Interval operator*(Interval a, Interval b);
Interval abs(Interval a);

/// To the nearest value of a float type, ties to even.
Interval roundTo(runtime::ElementType type, Interval a);

/// To f32, f16 or bf16, in one of the directions of `arith::RoundingMode`.
double roundInMode(runtime::ElementType type, int mode, double value);

/// Holds `a`, and `a` cut to TF32 by any rounding.
Interval widenToTf32(Interval a);

/// The integer of `width` bits with the same low bits as `value`. Unknown if a
/// double cannot hold it.
Interval wrapInteger(int64_t value, int width);

struct FloatFormat {
  /// The distance from 1 to the next value.
  double epsilon;
  double smallestNormal;
  double largest;
};

FloatFormat getFloatFormat(runtime::ElementType type);

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_INTERVAL_H
