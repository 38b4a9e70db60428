// Bounds a sum of products, whatever the order of its additions.
//
// Let the positive terms add up to P, and the negative ones to -N. However a
// kernel groups them, no partial sum is larger than M = max(P, N). An addition
// loses at most one unit in the last place, even on a matrix unit that
// truncates, so n of them lose about n * epsilon * M at most.
//
// If every term is a multiple of 2^e, then so is every partial sum, and below
// 2^e * 2^24 an f32 holds them all. Such a sum is exact in any order. This is
// why small integers give a check with no tolerance.

#ifndef HEDDLE_SIMULATOR_REFERENCE_SUM_H
#define HEDDLE_SIMULATOR_REFERENCE_SUM_H

#include "simulator/reference/Interval.h"

#include <span>
#include <vector>

namespace heddle::reference {

/// One side of a dot product, such as a row of a matrix.
class Factors {
public:
  explicit Factors(std::span<const Interval> values);

private:
  friend class Sum;
  /// Beyond the exponent of any double: that of zero's lowest bit.
  static constexpr int kNoBit = 1 << 16;

  std::vector<double> middles;
  /// Empty if all are 0.
  std::vector<double> radii;
  /// Every middle is a multiple of 2 to this power.
  int lowestBit = kNoBit;
  bool hasInfinityOrNan = false;
};

class Sum {
public:
  explicit Sum(Interval initial);

  /// The two have the same length.
  void addProducts(const Factors &lhs, const Factors &rhs);

  Interval getFloat(runtime::ElementType accumulator) const;
  Interval getInteger(int width) const;

private:
  /// Whether `total` has no error at all.
  bool isTotalExact() const;

  /// Of the products of the middles, and of their absolute values.
  double total = 0, magnitude = 0;
  /// How far the factors' own radii can move the total.
  double radius = 0;
  int64_t terms = 0;
  int lowestBit = Factors::kNoBit;
  bool hasInfinityOrNan = false;
};

} // namespace heddle::reference

#endif // HEDDLE_SIMULATOR_REFERENCE_SUM_H
