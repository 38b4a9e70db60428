// Bounds a sum of products, whatever the order of its additions.
//
// Let the positive terms add up to P, and the negative ones to -N. However a
// kernel groups them, no partial sum is larger than M = max(P, N). An addition
// loses at most one unit in the last place, even on a matrix unit that
// truncates, so n of them lose about n * epsilon * M at most. Adding a zero
// loses nothing, so n counts only the terms that may be other than zero.
//
// If every term is a multiple of 2^e, then so is every partial sum, and below
// 2^e * 2^24 an f32 holds them all. Such a sum is exact in any order. This is
// why small integers give a check with no tolerance.
//
// NVIDIA's fp8 instructions keep less. Each product, and the sum after each 16
// of them, may lose 2^-13 of the largest number so far. But a kernel starts
// from zero at each step along K, so that number is at most the total of the
// step's own products.

#ifndef HEDDLE_VERIFY_REFERENCE_SUM_H
#define HEDDLE_VERIFY_REFERENCE_SUM_H

#include "verify/reference/Interval.h"

#include <span>
#include <vector>

namespace heddle::reference {

/// What a kernel's matrix instructions may lose, beyond an f32's rounding.
struct Precision {
  /// Whether f32 operands may be cut to TF32.
  bool allowsTf32 = false;
  /// How many products of fp8 may be summed in 13 bits before f32 takes over.
  int64_t fp8Step = 0;
  /// After how many terms a sum that Online.h has marked may be rescaled.
  int64_t onlineStep = 0;
  /// Whether the factors may be fp8 times a scale: see Scales.h.
  bool isScaled = false;
};

/// The share of a step's products that an fp8 instruction may lose.
inline double getFp8StepLoss(double step) {
  return (step * 18 / 16 + 2) * 0x1p-13;
}

/// One side of a dot product, such as a row of a matrix.
class Factors {
public:
  explicit Factors(std::span<const Interval> values, Precision precision = {});

private:
  friend class Sum;
  /// Beyond the exponent of any double: that of zero's lowest bit.
  static constexpr int kNoBit = 1 << 16;

  std::vector<double> middles;
  /// Empty if all are 0.
  std::vector<double> radii;
  /// Empty unless the values may go to an fp8 instruction. It aligns by
  /// exponent fields, so a subnormal counts for more than it is.
  std::vector<double> fp8Magnitudes;
  double largestFp8 = 0;
  int64_t zeros = 0;
  /// Every middle is a multiple of 2 to this power.
  int lowestBit = kNoBit;
  bool hasInfinityOrNan = false;
};

class Sum {
public:
  explicit Sum(Interval initial, Precision precision = {});

  /// The two have the same length.
  void addProducts(const Factors &lhs, const Factors &rhs);

  /// The sum so far may be multiplied by an exponential that many times.
  void allowRescaling(int64_t count) { rescalings = count; }

  Interval getFloat(runtime::ElementType accumulator) const;
  Interval getInteger(int width) const;

private:
  /// Whether `total` has no error at all.
  bool isTotalExact() const;

  /// Of the products of the middles, and of their absolute values.
  double total = 0, magnitude = 0;
  /// How far the factors' own radii can move the total.
  double radius = 0;
  /// The total and the largest of the products of `fp8Magnitudes`.
  double fp8Magnitude = 0, largestFp8Product = 0;
  int64_t fp8Step;
  int64_t terms = 0, rescalings = 0;
  int lowestBit = Factors::kNoBit;
  bool hasInfinityOrNan = false;
};

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_SUM_H
